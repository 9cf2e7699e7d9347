package settle

import (
	"fmt"
	"slices"
	"time"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

// Trust chooses the mounts on which a stamp may stand for content.
type Trust uint8

const (
	TrustAuto   Trust = iota // those whose stamps can carry the guarantee
	TrustStamps              // all, still under the full rule
	TrustNone                // none: read everything
)

var trustNames = [...]string{"auto", "stamps", "none"}

func (t Trust) String() string { return trustNames[min(t, TrustNone)] }

// MarshalText returns "auto", "stamps" or "none".
func (t Trust) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText accepts "auto", "stamps" or "none".
func (t *Trust) UnmarshalText(text []byte) error {
	i := slices.Index(trustNames[:], string(text))
	if i < 0 {
		return fmt.Errorf(`trust is "auto", "stamps" or "none", not %q`, text)
	}
	*t = Trust(i)
	return nil
}

// Mount is settle's policy for one mount.
type Mount struct {
	Type    string // such as "ext4" or "ntfs"; "" if unknown
	Trusted bool   // whether stamps are reused
	Reason  Reason

	RealCtime        bool // every change moves the change time, and no user can set it
	CachedAttributes bool // a stat may be out of date, so a check opens the file
	AlwaysListed     bool // a folder's stamp does not stand for its listing
	// YoungFor is how long after a change a file may still have dirty pages.
	YoungFor time.Duration
}

// Reason says why a mount is or is not trusted.
type Reason uint8

const (
	UnknownFilesystem Reason = iota
	KnownSafe
	optedIn // these two only echo the caller's Trust
	optedOut
	NoChangeTime
	CachedAttributes
	UnstampedMappedWrites
	// Each of these is peculiar to one or two systems, and String explains it.
	volatileOverlay
	untestedOverlay
	untestedVolume
	noChangeJournal
)

var reasonTexts = [...]string{
	UnknownFilesystem:     "its stamps are not known to be safe",
	KnownSafe:             "its stamps can carry the guarantee",
	optedIn:               `trust is "stamps"`,
	optedOut:              `trust is "none"`,
	NoChangeTime:          "it has no real change time",
	CachedAttributes:      "its attributes may be cached",
	UnstampedMappedWrites: "a write through a mapping may leave no stamp",
	volatileOverlay:       "it is a volatile overlay",
	untestedOverlay:       "it is an overlay with nowhere to write a self-test",
	untestedVolume:        "it has nowhere to write a self-test",
	noChangeJournal:       "it has no active change journal",
}

func (r Reason) String() string { return textOf(reasonTexts[:], r) }

// traits are what is known of a type of filesystem.
type traits struct {
	reason    Reason // under TrustAuto
	realCtime bool
	local     bool // stamped by this kernel's clock, to the nanosecond or the second
	layered   bool // an overlay
	watchable bool // every change passes through this mount of it, where a watch can see
	counter   counter
}

// counter is what Stat.Sequence holds on a filesystem whose times may miss a write.
type counter uint8

const (
	noCounter       counter = iota
	journalNumber           // Windows: moved by a writer's first change, not by its later ones
	generationCount         // macOS: moved by every change, and zero while the file is mapped
)

// needsSelfTest holds where the type does not say whether a mapped write moves the stamp.
func (t traits) needsSelfTest() bool { return t.layered || t.counter != noCounter }

func traitsOf(facts disk.Mount) traits {
	if facts.Remote {
		return traits{reason: CachedAttributes}
	}
	switch facts.Type {
	case "ext4", "xfs", "btrfs":
		return traits{reason: KnownSafe, realCtime: true, local: true, watchable: true}
	case "zfs": // a rollback goes underneath a watch
		return traits{reason: KnownSafe, realCtime: true, local: true}
	case "apfs":
		return traits{reason: KnownSafe, realCtime: true, counter: generationCount}
	case "ntfs", "refs":
		if !facts.Journal {
			return traits{reason: noChangeJournal, realCtime: true, counter: journalNumber}
		}
		return traits{reason: KnownSafe, realCtime: true, counter: journalNumber}
	case "overlay":
		if facts.Volatile {
			return traits{reason: volatileOverlay, realCtime: true, local: true, layered: true}
		}
		return traits{reason: KnownSafe, realCtime: true, local: true, layered: true}
	case "tmpfs", "ramfs":
		return traits{reason: UnstampedMappedWrites, realCtime: true, local: true}
	case "hfs":
		return traits{reason: UnstampedMappedWrites, realCtime: true}
	case "f2fs":
		return traits{reason: UnknownFilesystem, realCtime: true, local: true}
	case "vfat", "exfat":
		return traits{reason: NoChangeTime}
	case "nfs", "smb", "9p", "ceph", "fuse", "virtiofs":
		return traits{reason: CachedAttributes}
	}
	return traits{reason: UnknownFilesystem}
}

// policyFor draws the policy from the facts. A mount that it finds KnownSafe
// may still have to pass a self-test.
func policyFor(facts disk.Mount, trust Trust) Mount {
	known := traitsOf(facts)
	policy := Mount{
		Type:             facts.Type,
		Reason:           known.reason,
		RealCtime:        known.realCtime,
		CachedAttributes: known.reason == CachedAttributes || facts.Type == "",
		AlwaysListed:     known.reason != KnownSafe || known.layered,
	}
	switch {
	case trust >= TrustNone:
		policy.Reason = optedOut
	case trust == TrustStamps && (known.reason != KnownSafe || known.needsSelfTest()):
		policy.Reason, policy.AlwaysListed = optedIn, true
	}
	policy.Trusted = policy.Reason == KnownSafe || policy.Reason == optedIn
	return policy
}
