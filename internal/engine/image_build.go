package engine

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/cudarepro/cudarepro/images"
	"github.com/cudarepro/cudarepro/internal/owner"
)

// buildNetwork returns the network mode of a build: the default, or the host's where the engine has no bridge.
func (e *Engine) buildNetwork(offline bool) string {
	if offline {
		return network.NetworkNone
	}
	if e.network() == network.NetworkHost {
		return network.NetworkHost
	}
	return ""
}

// BuildImage builds a Dockerfile.
func (e *Engine) BuildImage(ctx context.Context, b images.Build) error {
	args := map[string]*string{}
	for name, value := range b.Args {
		args[name] = &value
	}
	resp, err := e.client.ImageBuild(ctx, b.Context, build.ImageBuildOptions{
		Tags: []string{b.Tag}, Dockerfile: b.Dockerfile, BuildArgs: args, Labels: map[string]string{Label: "image"},
		NetworkMode: e.buildNetwork(b.Offline), Remove: true, ForceRemove: true,
	})
	if errdefs.IsInvalidArgument(err) {
		reason := "the Dockerfile is not valid: " + strings.TrimPrefix(err.Error(), "Error response from daemon: ")
		return &images.SetupError{Reason: reason, Log: []byte(err.Error() + "\n")}
	} else if err != nil {
		return err
	}
	var log buildLog
	err = readStream(resp.Body, func(m streamMessage) { _, _ = io.WriteString(&log, m.Stream) })
	if errors.As(err, new(streamError)) && ctx.Err() == nil && !machineFault(err.Error()) {
		return &images.SetupError{Reason: "the Dockerfile failed: " + err.Error(), Log: fmt.Appendln(log.text, err)}
	}
	return err
}

// machineFault reports whether the builder's own message blames the disk or a registry, and not an instruction.
func machineFault(message string) bool {
	return !strings.Contains(message, "returned a non-zero code") &&
		slices.ContainsFunc([]string{"no space left", "dial tcp", "toomanyrequests", "unauthorized", "unexpected HTTP status"},
			func(sign string) bool { return strings.Contains(message, sign) })
}

// DeriveImage runs a script in a container, and keeps the container's files as an image.
func (e *Engine) DeriveImage(ctx context.Context, d images.Derivation) ([]byte, error) {
	base, err := e.client.ImageInspect(ctx, d.From)
	if err != nil {
		return nil, err
	}
	host := &container.HostConfig{
		NetworkMode: container.NetworkMode(e.buildNetwork(d.Offline)),
		SecurityOpt: []string{"label=disable"}, LogConfig: container.LogConfig{Type: "none"},
	}
	for _, m := range d.Mounts {
		host.Mounts = append(host.Mounts, bind(m.Source, m.Target))
	}
	// An interrupt must not come between making the container and learning its name.
	created, err := e.client.ContainerCreate(context.WithoutCancel(ctx), &container.Config{
		Image: d.From, Entrypoint: []string{"/bin/sh"}, Cmd: []string{"-s"}, User: "0:0",
		Labels:    map[string]string{Label: "setup", ownerLabel: owner.Self()},
		Env:       []string{"NVIDIA_VISIBLE_DEVICES=void"},
		OpenStdin: true, StdinOnce: true, AttachStdin: true, AttachStdout: true, AttachStderr: true,
	}, host, nil, nil, "")
	if err != nil {
		return nil, err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		_ = e.client.ContainerRemove(ctx, created.ID, container.RemoveOptions{Force: true, RemoveVolumes: true})
	}()
	if _, err := e.client.ContainerStatPath(ctx, created.ID, "/bin/sh"); errdefs.IsNotFound(err) {
		const reason = "the image has no /bin/sh, which setup and pip need"
		return nil, &images.SetupError{Reason: reason, Log: []byte(reason + "\n")}
	}
	if err := e.client.CopyToContainer(ctx, created.ID, "/", d.Files, container.CopyToContainerOptions{}); err != nil {
		return nil, fmt.Errorf("copying the files: %w", err)
	}
	if err := e.runScript(ctx, created.ID, d.Script); err != nil {
		return nil, err
	}
	result, err := e.readFile(ctx, created.ID, d.Result)
	if err != nil {
		return nil, err
	}
	config := &container.Config{Entrypoint: []string{}, Cmd: []string{"/bin/sh"}, Labels: map[string]string{Label: "image", ownerLabel: ""}}
	if base.Config != nil {
		config.User, config.Env = base.Config.User, base.Config.Env
	}
	_, err = e.client.ContainerCommit(ctx, created.ID, container.CommitOptions{Reference: d.Tag, Config: config})
	return result, err
}

func (e *Engine) readFile(ctx context.Context, id, path string) ([]byte, error) {
	body, _, err := e.client.CopyFromContainer(ctx, id, path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	file := tar.NewReader(body)
	if _, err := file.Next(); err != nil {
		return nil, err
	}
	return io.ReadAll(file)
}

func (e *Engine) runScript(ctx context.Context, id, script string) error {
	stream, err := e.client.ContainerAttach(ctx, id, container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, stream.Close)()
	if err := e.client.ContainerStart(ctx, id, container.StartOptions{}); err != nil {
		return err
	}
	go func() {
		_, _ = io.WriteString(stream.Conn, script) // a shell that ends early says why in its status
		_ = stream.CloseWrite()
	}()
	var log buildLog
	if _, err := stdcopy.StdCopy(&log, &log, stream.Reader); err != nil {
		return errors.Join(ctx.Err(), err)
	}
	ended, failed := e.client.ContainerWait(ctx, id, container.WaitConditionNotRunning)
	select {
	case err := <-failed:
		return err
	case end := <-ended:
		if end.StatusCode != 0 {
			return &images.SetupError{Reason: fmt.Sprintf("exit status %d", end.StatusCode), Log: log.text}
		}
		return nil
	}
}

// A buildLog keeps the last megabytes of what a build prints.
type buildLog struct{ text []byte }

func (l *buildLog) Write(p []byte) (int, error) {
	const limit = 4 << 20
	if l.text = append(l.text, p...); len(l.text) > 2*limit {
		l.text = bytes.Clone(l.text[len(l.text)-limit:])
	}
	return len(p), nil
}
