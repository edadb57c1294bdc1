package twin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/arpflux/arpflux/internal/host/ns"
)

// Getting the privilege for a lab may restart the program. By then 'arpflux fix' has read its input,
// which may be standard input or a host that only it can see. So a child process builds the lab: it
// gets a Request as JSON, and answers with a Proof.

// ErrReported means that there is no proof, and that the user need not be told why again.
var ErrReported = errors.New("the fix was not verified")

// childFailed is the exit status of a child that has printed its own error.
const childFailed = 2

// VerifyInChild is Verify for a process without privilege. It runs this program with args, which
// must lead to Serve. The child's errors go to stderr.
func VerifyInChild(ctx context.Context, request Request, stderr io.Writer, args ...string) (Proof, error) {
	if runtime.GOOS != "linux" {
		return Proof{}, ns.Elevate() // Its error says that labs need Linux.
	}
	encoded, err := json.Marshal(request)
	if err != nil {
		return Proof{}, err
	}
	child := exec.CommandContext(ctx, "/proc/self/exe", args...)
	child.Args[0] = os.Args[0]
	child.Stdin = bytes.NewReader(encoded)
	child.Stderr = stderr
	child.Cancel = func() error { return child.Process.Signal(syscall.SIGTERM) }
	answer, err := child.Output()
	switch {
	case ctx.Err() != nil:
		return Proof{}, errors.New("interrupted before the fix was verified")
	case child.ProcessState.ExitCode() == childFailed:
		return Proof{}, ErrReported
	case err != nil:
		return Proof{}, fmt.Errorf("cannot run the twin: %w", err)
	}
	var proof Proof
	err = json.Unmarshal(answer, &proof)
	return proof, err
}

// Serve is the child's end of VerifyInChild. The program must exit with status 2 if it fails.
func Serve(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	if err := ns.Elevate(); err != nil {
		return err
	}
	var request Request
	err := json.NewDecoder(stdin).Decode(&request)
	if err != nil || request.Plan.Host == nil {
		return errors.Join(errors.New("this command is a part of 'arpflux fix --verify': run that"), err)
	}
	proof, err := Verify(ctx, request)
	if ctx.Err() != nil {
		return ErrReported // The parent was interrupted too, and says so.
	}
	if err != nil {
		return err
	}
	return json.NewEncoder(stdout).Encode(proof)
}
