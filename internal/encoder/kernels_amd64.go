package encoder

import "golang.org/x/sys/cpu"

func accelerated() (sets []*kernels) {
	if x := &cpu.X86; x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512VNNI {
		sets = append(sets, &vnni)
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		sets = append(sets, &avx2)
	}
	return sets
}
