package probecmd

import "github.com/spf13/cobra"

func newMeasureCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "clockprobe [DIR...]",
		Short: "Measure how a mount's clock stamps files",
	}
}
