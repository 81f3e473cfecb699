package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/cudarepro/cudarepro/internal/report"
	"github.com/cudarepro/cudarepro/matrix"
	"github.com/cudarepro/cudarepro/scenarios"
)

func init() { commands = append(commands, diagnoseCommand) }

func diagnoseCommand() *cobra.Command {
	var out output
	var file string
	cmd := &cobra.Command{
		Use:   "diagnose [LOG]",
		Short: "Name the failure in a log, with its likely causes and fixes",
		Long: `Name the failure in a log, with its likely causes, its fixes and the run that tells the causes apart.

Without LOG, or with -, it reads standard input. The log may be of any size, in UTF-8 or UTF-16,
compressed with gzip, or a Jupyter notebook. The exit status is 0 with or without findings.`,
		Example: `  cudarepro diagnose train.log
  python train.py 2>&1 | cudarepro diagnose
  cudarepro diagnose slurm-4711.out.gz --format json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := out.check(); err != nil {
				return err
			}
			own, err := ownKinds(cmd, file)
			if err != nil {
				return err
			}
			classifier, err := scenarios.NewClassifier(own)
			if err != nil {
				return err
			}
			name := "-"
			if len(args) > 0 {
				name = args[0]
			}
			d, reading := interruptible(cmd.Context(), func() (*scenarios.Diagnosis, error) { return diagnoseLog(cmd, classifier, name) })
			if d == nil || reading != nil && len(d.Findings) == 0 {
				return reading
			}
			return errors.Join(reading, out.write(cmd, func(w io.Writer, format string, o report.Options) error {
				return report.Diagnosis(w, format, d, o)
			}))
		},
	}
	out.flags(cmd, "table", "json", "markdown")
	cmd.Flags().StringVar(&file, "matrix", "", "also look for the kinds of this matrix `file` (default: the one in this directory)")
	_ = cmd.MarkFlagFilename("matrix", "yaml", "yml", "json")
	return cmd
}

// ownKinds returns the kinds of a matrix file. One that the user did not name cannot stop a diagnosis.
func ownKinds(cmd *cobra.Command, file string) ([]matrix.Kind, error) {
	named := file != ""
	if !named {
		if file = matrixHere(); file == "" {
			return nil, nil
		}
	}
	m, err := matrix.Load(file, vocabulary())
	if err == nil {
		return m.Kinds, nil
	} else if named {
		return nil, err
	}
	cmd.PrintErrf("cudarepro: going on without the kinds of %s: %s\n", file, report.Text(err.Error()))
	return nil, nil
}

func diagnoseLog(cmd *cobra.Command, classifier *scenarios.Classifier, name string) (d *scenarios.Diagnosis, err error) {
	log := os.Stdin
	if name == "-" {
		if name = "standard input"; term.IsTerminal(int(log.Fd())) {
			cmd.PrintErrln("Paste the log, then press Ctrl-D.")
		}
	} else if log, err = os.Open(name); err == nil {
		defer log.Close()
	}
	if err == nil {
		d, err = classifier.Diagnose(log)
	}
	if path := (*fs.PathError)(nil); errors.As(err, &path) {
		err = path.Err
	}
	if err != nil {
		err = fmt.Errorf("reading %s: %w", report.Line(name), err)
	}
	return d, err
}

// interruptible stops waiting for a diagnosis on Ctrl-C, which does not end a read from a terminal or a pipe.
func interruptible(ctx context.Context, diagnose func() (*scenarios.Diagnosis, error)) (*scenarios.Diagnosis, error) {
	var d *scenarios.Diagnosis
	done := make(chan error, 1)
	go func() {
		var err error
		d, err = diagnose()
		done <- err
	}()
	select {
	case err := <-done:
		return d, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
