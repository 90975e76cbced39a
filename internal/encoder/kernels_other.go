//go:build !amd64 && !arm64

package encoder

func accelerated() []*kernels { return nil }
