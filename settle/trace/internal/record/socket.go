//go:build linux && (amd64 || arm64)

package record

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fsclock/fsclock/settle/trace/internal/calls"
	"github.com/fsclock/fsclock/settle/trace/internal/harmless"
	"github.com/fsclock/fsclock/settle/trace/internal/others"
	"github.com/fsclock/fsclock/settle/trace/internal/procfs"
	"github.com/fsclock/fsclock/settle/trace/internal/wire"
)

const nameServicePort = 53

// sockets holds what the run has bound.
type sockets struct {
	boundInodes orderedSet[string]
	boundNames  orderedSet[string] // abstract ones
	askedPorts  orderedSet[uint16] // which the run may have failed to get
	ownPorts    orderedSet[uint16]
}

func (r *Recorder) socketCall(a *Access) {
	const headerSize, maxMessages = 64, 1024 // of a struct mmsghdr, which starts with its address and length
	messages := uint32(1)
	switch a.call.Op {
	case calls.Bind, calls.Connect:
		r.address(a, a.Args[1], uint32(a.Args[2]))
		return
	case calls.SendTo:
		r.address(a, a.Args[4], uint32(a.Args[5]))
		return
	case calls.SendMmsg:
		messages = min(uint32(a.Args[2]), maxMessages)
	}
	var header [12]byte
	for i := range uint64(messages) {
		if !r.readable(a, a.Peek(a.Args[1]+i*headerSize, header[:])) {
			return
		}
		r.address(a, binary.LittleEndian.Uint64(header[:]), binary.LittleEndian.Uint32(header[8:]))
	}
}

func (r *Recorder) address(a *Access, pointer uint64, length uint32) {
	var buffer [128]byte // a struct sockaddr_storage
	address := buffer[:min(length, uint32(len(buffer)))]
	if pointer == 0 || length < 2 || !r.readable(a, a.Peek(pointer, address)) {
		return
	}
	port := binary.BigEndian.Uint16(buffer[2:])
	switch family := binary.LittleEndian.Uint16(address); family {
	case unix.AF_UNSPEC, unix.AF_NETLINK: // a disconnection, or the kernel's facts about interfaces
	case unix.AF_UNIX:
		r.localAddress(a, address[2:])
	case unix.AF_INET:
		r.internetAddress(a, netip.AddrFrom4([4]byte(buffer[4:])), port)
	case unix.AF_INET6:
		r.internetAddress(a, netip.AddrFrom16([16]byte(buffer[8:])).Unmap(), port)
	default:
		r.gap(wire.GapNetwork, fmt.Sprint("an address of family ", family))
	}
}

func (r *Recorder) localAddress(a *Access, name []byte) {
	binds := a.call.Op == calls.Bind
	if len(name) == 0 {
		return
	}
	if name[0] == 0 {
		if binds {
			r.boundNames.add(string(name))
		} else if !r.boundNames.has[string(name)] {
			r.gap(wire.GapSocket, "@"+string(bytes.TrimRight(name[1:], "\x00")))
		}
		return
	}
	name, _, _ = bytes.Cut(name, []byte{0})
	if binds {
		if n := r.walkFrom(a, unix.AT_FDCWD, name, writing|entryOnly); n != nil {
			r.create(a, n)
		}
		return
	}
	if n := r.walkFrom(a, unix.AT_FDCWD, name, following|writing); n != nil {
		r.look(n, wire.Checked)
		if n.kind == unix.S_IFSOCK && !n.made() && !harmless.NameService(n.path()) {
			r.gap(wire.GapSocket, n.path())
		}
	}
}

func (r *Recorder) internetAddress(a *Access, host netip.Addr, port uint16) {
	switch {
	case a.call.Op == calls.Bind:
		// The kernel may choose the port, so the socket is known by its inode.
		link, _ := os.Readlink(procfs.Descriptor(int(a.Thread), int(int32(a.Args[0]))))
		r.boundInodes.add(strings.Trim(link, "socket:[]"))
		if r.askedPorts.add(port); port == 0 {
			return
		}
		if _, taken := r.servers(a, port); taken {
			r.gap(wire.GapNetwork, netip.AddrPortFrom(host, port).String())
		}
	case port == nameServicePort:
	case port == 0 && a.call.Op == calls.Connect && host.IsLoopback(): // the resolver, ranking addresses
	case (host.IsLoopback() || host.IsUnspecified()) && r.ownPort(a, port):
	default:
		r.gap(wire.GapNetwork, netip.AddrPortFrom(host, port).String())
	}
}

// ownPort reports whether the run bound a local port, and no one else serves it.
func (r *Recorder) ownPort(a *Access, port uint16) bool {
	if r.ownPorts.has[port] || port == 0 || len(r.boundInodes.items) == 0 {
		return r.ownPorts.has[port]
	}
	serves, foreign := r.servers(a, port)
	if foreign {
		return false
	}
	if serves {
		r.ownPorts.add(port)
	}
	return serves || r.askedPorts.has[port]
}

// servers reports whether anything serves a port, and whether any of that is not the run's.
func (r *Recorder) servers(a *Access, port uint16) (some, foreign bool) {
	inodes := others.Serving(int(a.Thread), port)
	return len(inodes) > 0, slices.ContainsFunc(inodes, func(inode string) bool { return !r.boundInodes.has[inode] })
}
