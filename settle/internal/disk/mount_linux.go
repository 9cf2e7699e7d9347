package disk

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

func (d posixDir) Mount(name string) (Mount, error) {
	if name == "." {
		return posixFile(d).Mount()
	}
	fd, err := d.open(name, unix.O_PATH|unix.O_NOFOLLOW)
	if err != nil {
		return Mount{}, err
	}
	defer unix.Close(fd)
	// A symlink or a special file cannot say all: XFS gives no UUID by it, and 9p nothing. Its folder can.
	if stat, err := posixFile(fd).Stat(); err == nil && !stat.Mode.IsDir() && !stat.Mode.IsRegular() {
		folder, _ := Split(name)
		if above, err := d.open(folder, unix.O_PATH|unix.O_DIRECTORY); err == nil {
			defer unix.Close(above)
			if aboveStat, err := posixFile(above).Stat(); err == nil && aboveStat.Device == stat.Device {
				return posixFile(above).Mount()
			}
		}
	}
	return posixFile(fd).Mount()
}

func (f posixFile) Mount() (Mount, error) {
	var info unix.Statfs_t
	if err := retryErr(func() error { return unix.Fstatfs(int(f), &info) }); err != nil {
		return Mount{}, err
	}
	mount := Mount{Type: typeName(uint32(info.Type)), ReadOnly: info.Flags&unix.ST_RDONLY != 0}
	mount.Instance = f.instance(mount)
	// On ext4, btrfs and ZFS f_fsid comes from the volume's UUID, and on btrfs
	// from the subvolume too. On XFS it is only the device number.
	volume := strconv.Itoa(int(info.Fsid.Val[0])) + ":" + strconv.Itoa(int(info.Fsid.Val[1]))
	switch mount.Type {
	case "xfs":
		if volume = f.xfsUUID(); volume == "" {
			volume = strconv.FormatUint(mount.Instance, 16)
		}
	case "overlay":
		line := f.mountInfo()
		options := strings.Split(line[strings.LastIndexByte(line, ' ')+1:], ",")
		mount.Volatile = line == "" || slices.Contains(options, "volatile") || slices.Contains(options, "fsync=volatile")
	}
	mount.Volume = Fingerprint(mount.Type, volume)
	return mount, nil
}

// instance names this mount of the volume in this boot.
func (f posixFile) instance(mount Mount) uint64 {
	var stat unix.Statx_t
	err := unix.Statx(int(f), "", unix.AT_EMPTY_PATH|unix.AT_STATX_DONT_SYNC, unix.STATX_MNT_ID_UNIQUE, &stat)
	if err != nil || bootID() == 0 {
		return 0
	}
	boot := strconv.FormatUint(bootID(), 16)
	if stat.Mask&unix.STATX_MNT_ID_UNIQUE != 0 {
		return Fingerprint(boot, strconv.FormatUint(stat.Mnt_id, 16))
	}
	// Before Linux 6.8 mount numbers are reused. A disk that was pulled out comes
	// back under a new sysfs node, and an overlay's line names its layers.
	line := f.mountInfo()
	if line == "" {
		return 0
	}
	device := fmt.Sprintf("/sys/dev/block/%d:%d", stat.Dev_major, stat.Dev_minor)
	var node unix.Stat_t
	unix.Stat(device, &node) // absent without a block device
	if mount.ReadOnly && mount.Type != "overlay" {
		// Another image can take this one's device. ext4 and XFS make a node for each mounting.
		target, err := os.Readlink(device)
		if err != nil || unix.Stat("/sys/fs/"+mount.Type+"/"+path.Base(target), &node) != nil {
			return 0
		}
	}
	return Fingerprint(boot, line, strconv.FormatUint(node.Ino, 16))
}

// mountInfo returns the mount's line of /proc/self/mountinfo, or "".
func (f posixFile) mountInfo() string {
	fdInfo, _ := os.ReadFile("/proc/self/fdinfo/" + strconv.Itoa(int(f)))
	_, id, found := strings.Cut(string(fdInfo), "mnt_id:\t")
	if !found {
		return ""
	}
	id, _, _ = strings.Cut(id, "\n")
	mounts, _ := os.ReadFile("/proc/self/mountinfo")
	for line := range strings.Lines(string(mounts)) {
		if strings.HasPrefix(line, id+" ") {
			return strings.TrimSpace(line)
		}
	}
	return ""
}

// xfsUUID returns the volume's UUID, or "".
func (f posixFile) xfsUUID() string {
	// An O_PATH descriptor takes no ioctl, so open the same object for reading.
	stat, err := f.Stat()
	if err != nil || !stat.Mode.IsDir() && !stat.Mode.IsRegular() {
		return ""
	}
	fd, err := posixDir(unix.AT_FDCWD).open("/proc/self/fd/"+strconv.Itoa(int(f)), unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	const xfsGeometryV1, uuidAt = 0x80705864, 64 // XFS_IOC_FSGEOMETRY_V1, struct xfs_fsop_geom_v1
	var geometry [112]byte
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), xfsGeometryV1, uintptr(unsafe.Pointer(&geometry))); errno != 0 {
		return ""
	}
	return string(geometry[uuidAt:][:16])
}

// typeName returns "" for a type that it does not know. x/sys has no name for some of the numbers.
func typeName(magic uint32) string {
	return map[uint32]string{
		unix.EXT4_SUPER_MAGIC:      "ext4",
		unix.XFS_SUPER_MAGIC:       "xfs",
		unix.BTRFS_SUPER_MAGIC:     "btrfs",
		0x2fc12fc1:                 "zfs",
		unix.OVERLAYFS_SUPER_MAGIC: "overlay",
		unix.TMPFS_MAGIC:           "tmpfs",
		unix.RAMFS_MAGIC:           "ramfs",
		unix.F2FS_SUPER_MAGIC:      "f2fs",
		unix.SQUASHFS_MAGIC:        "squashfs",
		unix.MSDOS_SUPER_MAGIC:     "vfat",
		unix.EXFAT_SUPER_MAGIC:     "exfat",
		0x7366746e:                 "ntfs3", // "ntfs" is Windows's own driver, which is trusted
		0x5346544e:                 "ntfs3", // the older driver
		0x482b:                     "hfs",
		unix.NFS_SUPER_MAGIC:       "nfs",
		unix.CIFS_SUPER_MAGIC:      "smb",
		unix.SMB2_SUPER_MAGIC:      "smb",
		unix.SMB_SUPER_MAGIC:       "smb",
		unix.V9FS_MAGIC:            "9p",
		unix.CEPH_SUPER_MAGIC:      "ceph",
		unix.FUSE_SUPER_MAGIC:      "fuse",
	}[magic]
}
