package encoder

import (
	"runtime"

	"golang.org/x/sys/cpu"
)

func accelerated() []*kernels {
	// Every Apple Silicon chip has SDOT, whether or not its macOS reports that.
	if cpu.ARM64.HasASIMDDP || runtime.GOOS == "darwin" {
		return []*kernels{&neon}
	}
	return nil
}
