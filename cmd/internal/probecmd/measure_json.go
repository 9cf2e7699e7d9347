package probecmd

import (
	"time"

	"github.com/fsclock/fsclock/clockprobe"
)

// reportJSON has null for whatever was not measured.
type reportJSON struct {
	Path       string  `json:"path"`
	Filesystem *string `json:"filesystem"`

	Resolution *time.Duration    `json:"resolution_ns"`
	Rounding   *string           `json:"rounding"`
	Tick       *time.Duration    `json:"tick_ns"`
	Continuous *bool             `json:"continuous"`
	Skew       *time.Duration    `json:"skew_ns"`
	MaxLag     *time.Duration    `json:"max_lag_ns"`
	Window     *time.Duration    `json:"unsafe_window_ns"`
	Multigrain clockprobe.Answer `json:"multigrain"`

	behaviorJSON

	TrustStamps    *bool    `json:"trust_stamps"`
	TrustReason    *string  `json:"trust_reason"`
	Contradictions []string `json:"contradictions"`
	Advice         []string `json:"advice"`
	Error          string   `json:"error,omitempty"`
}

// behaviorJSON is clockprobe.Behavior with names for its fields.
type behaviorJSON struct {
	RealCtime         clockprobe.Answer `json:"real_ctime"`
	RenameStamps      clockprobe.Answer `json:"rename_stamps"`
	DirStamps         clockprobe.Answer `json:"dir_stamps"`
	MappedStamps      clockprobe.Answer `json:"mapped_stamps"`
	HeldMappingStamps clockprobe.Answer `json:"held_mapping_stamps"`
	InodeReuse        clockprobe.Answer `json:"inode_reuse"`
	FoldsCase         clockprobe.Answer `json:"folds_case"`
}

func reportAsJSON(report clockprobe.Report) reportJSON {
	object := reportJSON{
		Path:           report.Path,
		behaviorJSON:   behaviorJSON(report.Behavior),
		Contradictions: append([]string{}, report.Contradictions()...),
		Advice:         append([]string{}, report.Advice()...),
	}
	if mount := report.Mount; mount != nil {
		object.Filesystem = new(filesystemName(*mount))
		object.TrustStamps = &mount.Trusted
		object.TrustReason = new(mount.Reason.String())
	}
	if clock := report.Clock; clock != nil {
		object.Resolution = &clock.Resolution
		object.MaxLag = &clock.MaxLag
		object.Multigrain = clock.Multigrain
		if clock.Rounding != clockprobe.RoundingUnmeasured {
			object.Rounding = new(clock.Rounding.String())
		}
		if clock.Tick != 0 {
			object.Tick = &clock.Tick
			object.Continuous = &clock.Continuous
			object.Skew = &clock.Skew
			object.Window = new(clock.Window())
		}
	}
	if report.Err != nil {
		object.Error = report.Err.Error()
	}
	return object
}
