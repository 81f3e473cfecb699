//go:build linux

package kubelab

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"path"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/cudarepro/cudarepro/internal/testlab"
)

const gpuResource = "nvidia.com/gpu"

// A Grant is what the device plugin adds to a container.
type Grant struct {
	Env map[string]string
	// Mounts map paths in the container to paths on the machine, and are read-only.
	Mounts map[string]string
}

// servePlugin offers the node's GPUs through the kubelet's device plugin API, v1beta1. That takes four calls
// whose messages hold little but strings, so it speaks gRPC over net/http rather than add gRPC to the module.
func servePlugin(t testing.TB, n *Node) {
	t.Helper()
	dir := n.dir + "/lib/kubelet/device-plugins/"
	dial := func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", dir+"kubelet.sock") }
	testlab.Await(t, "the kubelet of "+n.Name, func() bool { // which empties the directory before it listens
		conn, err := dial(t.Context(), "", "")
		return err == nil && conn.Close() == nil
	})
	l, err := net.Listen("unix", dir+"gpu.sock")
	if err != nil {
		t.Fatal(err)
	}
	var plain http.Protocols
	plain.SetUnencryptedHTTP2(true)
	server := &http.Server{Protocols: &plain, Handler: http.HandlerFunc(n.answer)}
	go func() { _ = server.Serve(l) }()
	t.Cleanup(func() { _ = server.Close() })

	client := &http.Client{Transport: &http.Transport{Protocols: &plain, DialContext: dial}}
	defer client.CloseIdleConnections()
	resp, err := client.Post("http://kubelet/v1beta1.Registration/Register", "application/grpc",
		bytes.NewReader(frame(field(1, "v1beta1")+field(2, "gpu.sock")+field(3, gpuResource))))
	if err != nil {
		t.Fatalf("registering the device plugin: %v", err)
	}
	defer resp.Body.Close()
	if _, err := io.ReadAll(resp.Body); err != nil || resp.Trailer.Get("Grpc-Status") != "0" {
		t.Fatalf("registering the device plugin: %v %v %v", err, resp.Header, resp.Trailer)
	}
}

func (n *Node) answer(w http.ResponseWriter, r *http.Request) {
	request, err := io.ReadAll(r.Body)
	if err != nil || len(request) < frameHeader {
		http.Error(w, "not a gRPC message", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/grpc")
	w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
	method, reply := path.Base(r.URL.Path), "" // GetDevicePluginOptions gets the empty message
	switch method {
	case "ListAndWatch":
		for _, id := range n.GPUs {
			reply += field(1, field(1, id)+field(2, "Healthy"))
		}
	case "Allocate":
		for _, container := range values(string(request[frameHeader:])) {
			reply += field(1, n.Grant(values(container)).encode())
		}
	}
	_, _ = w.Write(frame(reply))
	_ = http.NewResponseController(w).Flush()
	if method == "ListAndWatch" {
		<-r.Context().Done()
	}
}

// encode returns a ContainerAllocateResponse.
func (g Grant) encode() (message string) {
	const readOnly = "\x18\x01" // field 3 is true
	for name, value := range g.Env {
		message += field(1, field(1, name)+field(2, value))
	}
	for inside, outside := range g.Mounts {
		message += field(2, field(1, inside)+field(2, outside)+readOnly)
	}
	return message
}

const frameHeader = 5

func frame(message string) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
}

// field encodes a string or a message.
func field(number protowire.Number, value string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), value))
}

// values decodes a message whose only field is a repeated string or message.
func values(message string) (all []string) {
	for rest := []byte(message); len(rest) > 1; {
		value, size := protowire.ConsumeString(rest[1:])
		if size < 0 {
			break
		}
		all, rest = append(all, value), rest[1+size:]
	}
	return all
}
