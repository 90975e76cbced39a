package encoder

func accelerated() []*kernels { return nil }
