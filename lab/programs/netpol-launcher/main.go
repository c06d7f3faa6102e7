// Runs kube-network-policies unchanged on a kernel without CONFIG_NFT_QUEUE and CONFIG_NETFILTER_NETLINK_GLUE_CT.
// There it intercepts the program's netlink messages with seccomp, and translates what that kernel would reject.
package main

import (
	"errors"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

const binaryPath = "/opt/netpol"

// From linux/seccomp.h.
type notification struct {
	id                 uint64
	pid, flags         uint32
	number             int32
	architecture       uint32
	instructionPointer uint64
	arguments          [6]uint64
}

type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func callIoctl[T any](descriptor int, request uintptr, argument *T) unix.Errno {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(descriptor), request, uintptr(unsafe.Pointer(argument)))
	return errno
}

// installFilter suspends each sendmsg of this thread and its children, and returns the listener's descriptor.
func installFilter() int {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_SENDMSG, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// Without WAIT_KILLABLE_RECV, a signal would restart a call that has already been served.
	flags := uintptr(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		log.Fatal("seccomp: ", errno)
	}
	return int(listener)
}

func readMemory(pid int, address, length uint64) []byte {
	buffer := make([]byte, length)
	local := []unix.Iovec{{Base: unsafe.SliceData(buffer), Len: length}}
	must(unix.ProcessVMReadv(pid, local, []unix.RemoteIovec{{Base: uintptr(address), Len: int(length)}}, 0))
	return buffer
}

// serveCall sends a translated batch on the caller's own socket. The kernel runs any other call as it is.
func serveCall(call notification, process int) response {
	pid := int(call.pid)
	header := readMemory(pid, call.arguments[1], unix.SizeofMsghdr)
	vector := readMemory(pid, native.Uint64(header[unsafe.Offsetof(unix.Msghdr{}.Iov):]), unix.SizeofIovec)
	batch := readMemory(pid, native.Uint64(vector), native.Uint64(vector[8:]))
	if !needsTranslation(batch) {
		return response{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	}
	socket := must(unix.PidfdGetfd(process, int(call.arguments[0]), 0))
	defer unix.Close(socket)
	err := unix.Sendto(socket, translateBatch(batch), 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK})
	if errno, failed := errors.AsType[unix.Errno](err); failed {
		return response{id: call.id, errno: -int32(errno)}
	}
	return response{id: call.id, value: int64(len(batch))}
}

func serveCalls(listener, process int) {
	for {
		var call notification
		if callIoctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &call) == 0 {
			result := serveCall(call, process)
			callIoctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &result) // fails only if the caller has been killed
		}
	}
}

func main() {
	if hasQueueExpression() {
		log.Fatal(unix.Exec(binaryPath, os.Args, os.Environ()))
	}
	labelAcceptedConnections()
	runtime.LockOSThread() // the filter must not reach the thread that serves the calls
	listener := installFilter()
	command := exec.Command(binaryPath, os.Args[1:]...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	if err := command.Start(); err != nil {
		log.Fatal(err)
	}
	go serveCalls(listener, must(unix.PidfdOpen(command.Process.Pid, 0)))
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGTERM, unix.SIGINT)
	go func() { command.Process.Signal(<-signals) }()
	command.Wait()
	os.Exit(command.ProcessState.ExitCode())
}
