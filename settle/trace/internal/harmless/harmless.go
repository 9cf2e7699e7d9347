// Package harmless knows the special files and sockets on which no result depends.
package harmless

import (
	"slices"
	"strings"
)

// devices may be read and written: they hold nothing, or randomness, or are pseudo-terminals.
var devices = [...]string{
	"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/ptmx", "/dev/pts",
}

// facts may be read, with all below them. Runtimes size themselves by these.
var facts = [...]string{
	"/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/loadavg", "/proc/uptime",
	"/proc/version", "/proc/version_signature", "/proc/filesystems", "/proc/mounts", "/proc/cgroups",
	"/proc/net/if_inet6", "/proc/net/ipv6_route",
	"/proc/sys/vm", "/proc/sys/crypto/fips_enabled", "/proc/sys/net/core/somaxconn",
	"/proc/sys/fs/binfmt_misc", "/proc/sys/fs/file-max", "/proc/sys/fs/nr_open", "/proc/sys/fs/pipe-max-size",
	"/proc/sys/kernel/osrelease", "/proc/sys/kernel/ostype", "/proc/sys/kernel/random",
	"/proc/sys/kernel/ngroups_max", "/proc/sys/kernel/pid_max", "/proc/sys/kernel/threads-max",
	"/proc/sys/kernel/cap_last_cap", "/proc/sys/kernel/overflowuid", "/proc/sys/kernel/overflowgid",
	"/sys/fs/cgroup", "/sys/fs/selinux", "/sys/kernel/mm", "/sys/devices/system/cpu", "/sys/devices/system/node",
}

// nameServices are where the C library asks about users and hosts.
var nameServices = [...]string{
	"/run/nscd", "/var/run/nscd", "/run/nslcd", "/run/systemd/userdb",
	"/run/systemd/resolve/io.systemd.Resolve", "/var/lib/sss/pipes/nss",
}

// below reports whether path is folder or lies in it.
func below(path, folder string) bool {
	rest, ok := strings.CutPrefix(path, folder)
	return ok && (rest == "" || rest[0] == '/')
}

// Device reports whether a path may be read and written.
func Device(path string) bool {
	return slices.ContainsFunc(devices[:], func(device string) bool { return below(path, device) })
}

// Fact reports whether a path may be read.
func Fact(path string) bool {
	return slices.ContainsFunc(facts[:], func(fact string) bool { return below(path, fact) })
}

// Way reports whether a path is a folder on the way to one of those.
func Way(path string) bool {
	return path == "/dev" || slices.ContainsFunc(facts[:], func(fact string) bool { return below(fact, path) })
}

// NameService reports whether a socket may be connected to.
func NameService(path string) bool {
	return slices.ContainsFunc(nameServices[:], func(service string) bool { return below(path, service) })
}
