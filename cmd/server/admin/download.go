package admin

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/google/renameio/v2"

	"sluice/internal/wholefile"
)

// destination is where a download goes.
type destination struct {
	Output *string `short:"o" placeholder:"FILE" help:"Write to this file, and not to standard output."`
}

// download lets nothing out until the whole file has come, so a cut one cannot pass for whole.
func (s *Session) download(ctx context.Context, r request, mediaType string, to destination) (*answer, error) {
	if to.Output != nil {
		return s.downloadToFile(ctx, r, mediaType, *to.Output)
	}
	spool, err := os.CreateTemp("", "sluice-")
	if err != nil {
		return nil, err
	}
	defer spool.Close()
	if err := os.Remove(spool.Name()); err != nil {
		return nil, err
	}
	got, err := s.send(ctx, r, mediaType, spool)
	if err != nil {
		return nil, err
	}
	if _, err := spool.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	if isTerminal(s.Out) {
		return got, s.printLines(spool)
	}
	_, err = io.Copy(s.Out, spool)
	return got, err
}

func (s *Session) downloadToFile(ctx context.Context, r request, mediaType, path string) (got *answer, err error) {
	err = wholefile.Write(path, func(file io.Writer) (err error) {
		got, err = s.send(ctx, r, mediaType, file)
		return err
	}, renameio.WithExistingPermissions())
	return got, err
}

func (s *Session) printLines(text io.Reader) error {
	lines := bufio.NewScanner(text)
	err := s.print(func(p *page) {
		for lines.Scan() {
			p.line("%s", strings.TrimPrefix(lines.Text(), "\ufeff"))
		}
	})
	return errors.Join(err, lines.Err())
}
