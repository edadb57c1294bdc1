package rdma

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const cmPath = "/dev/infiniband/rdma_cm"

// CM is the kernel's connection manager. Any goroutine may use it, and calls take turns.
type CM struct {
	mu   sync.Mutex
	file *cmFile // nil once closed
}

// OpenCM opens /dev/infiniband/rdma_cm, which needs no privilege.
func OpenCM() (*CM, error) {
	fd, err := openDevice()
	if err != nil {
		return nil, err
	}
	// The kernel is given this address as a number, so it must lie outside Go's moving stacks.
	response, err := unix.Mmap(-1, 0, eventSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		unix.Close(fd)
		return nil, fmt.Errorf("map a buffer for %s: %w", cmPath, err)
	}
	return &CM{file: &cmFile{fd: fd, response: response}}, nil
}

func openDevice() (int, error) {
	fd, err := unix.Open(cmPath, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		_, statErr := os.Stat("/sys/class/misc/rdma_cm")
		return -1, openError(err, statErr == nil)
	}
	return fd, nil
}

// openError adds a remedy to an error of openDevice. loaded says whether the kernel has the device's module.
func openError(err error, loaded bool) error {
	const flag = "--device " + cmPath
	var remedy string
	switch {
	case errors.Is(err, os.ErrPermission):
		remedy = "make it mode 0666, as it normally is; " +
			"a container needs the device granted, not only mounted (" + flag + ")"
	case errors.Is(err, unix.ENOENT) && loaded:
		remedy = "rdma_ucm is loaded but its device is not here; " +
			"give it to the container (" + flag + ", or an RDMA device plugin)"
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENODEV), errors.Is(err, unix.ENXIO):
		remedy = "run `modprobe rdma_ucm` on the host; a container also needs the device (" + flag + ")"
	default:
		return fmt.Errorf("open %s: %w", cmPath, err)
	}
	return fmt.Errorf("open %s: %w: %s", cmPath, err, remedy)
}

// Close waits for a running Ask and closes the device.
func (c *CM) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.file
	if f == nil {
		return nil
	}
	c.file = nil
	return errors.Join(unix.Close(f.fd), unix.Munmap(f.response))
}

// Ask puts the questions, many at a time, and returns their results in the same order as soon as
// all are settled. Each is a SIDR_REQ for a service that cannot exist, so no application sees it.
// When ctx ends the rest are Unfinished; an error means that the device itself failed, and comes
// with the results so far.
//
// An IPv6 request that reaches a Soft-RoCE port which does not hold the target address panics that
// host's kernel, unless it has Linux commit 7d7214b39b14. Ask cannot tell: the caller must be sure
// of the neighbour entry, or set ResolveOnly.
func (c *CM) Ask(ctx context.Context, qs []Question, t Timing) ([]Result, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file == nil {
		return make([]Result, len(qs)), fmt.Errorf("%s: %w", cmPath, os.ErrClosed)
	}
	// The device is tied to the credentials of one thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := c.file.reopenIfRefused(); err != nil {
		return make([]Result, len(qs)), err
	}
	return ask(ctx, c.file, qs, t)
}

// cmFile is the real device. It is no os.File, whose Write would wait for a writability that the device never signals.
type cmFile struct {
	fd       int
	response []byte // where the kernel writes the response to each command
}

// reopenIfRefused opens the device again if it refuses the calling thread. It takes commands only under the very
// credentials that opened it, and after any setuid or capset each thread has its own copy of those.
func (f *cmFile) reopenIfRefused() error {
	_, _, err := f.next()
	if !errors.Is(err, unix.EACCES) {
		return err
	}
	fd, err := openDevice()
	if err != nil {
		return err
	}
	unix.Close(f.fd)
	f.fd = fd
	return nil
}

func (f *cmFile) responseAt() uint64 {
	return uint64(uintptr(unsafe.Pointer(&f.response[0])))
}

func (f *cmFile) write(command []byte) error {
	for {
		_, err := unix.Write(f.fd, command)
		if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func (f *cmFile) create(uid uint64) (cmID, error) {
	err := f.write(encodeCreate(f.responseAt(), uid))
	return cmID(native.Uint32(f.response)), err
}

func (f *cmFile) destroy(id cmID) error {
	return f.write(encodeDestroy(f.responseAt(), id))
}

func (f *cmFile) resolve(id cmID, q Question, limit time.Duration) error {
	return f.write(encodeResolve(id, q, limit))
}

func (f *cmFile) route(id cmID, limit time.Duration) error {
	return f.write(encodeRoute(id, limit))
}

func (f *cmFile) remote(id cmID) ([16]byte, error) {
	if err := f.write(encodeQuery(f.responseAt(), id)); err != nil {
		return [16]byte{}, err
	}
	return decodeRemote((*[routeSize]byte)(f.response)), nil
}

func (f *cmFile) connect(id cmID) error {
	return f.write(encodeConnect(id))
}

func (f *cmFile) next() (event, bool, error) {
	err := f.write(encodeGetEvent(f.responseAt()))
	if errors.Is(err, unix.EAGAIN) {
		return event{}, false, nil
	}
	if err != nil {
		return event{}, false, fmt.Errorf("get an event from %s: %w", cmPath, err)
	}
	return decodeEvent((*[eventSize]byte)(f.response)), true, nil
}

func (f *cmFile) wait(limit time.Duration) error {
	timeout := unix.NsecToTimespec(int64(limit))
	_, err := unix.Ppoll([]unix.PollFd{{Fd: int32(f.fd), Events: unix.POLLIN}}, &timeout, nil)
	if err != nil && !errors.Is(err, unix.EINTR) {
		return fmt.Errorf("poll %s: %w", cmPath, err)
	}
	return nil
}
