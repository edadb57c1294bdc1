//go:build vm && linux

package kernel_test

import "testing"

// These need no rxe. Their names have the suite run them on both kernels.

func TestInitialModelEqualsKernel(t *testing.T) { compareRandomHosts(t, 20, false) }

func TestInitialModelEqualsKernelWithVRFs(t *testing.T) { compareRandomHosts(t, 30, true) }
