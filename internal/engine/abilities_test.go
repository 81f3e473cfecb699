package engine

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/docker/docker/client"
)

func TestAnEngineThatDoesNotAnswerGivesNoBuildTheHostsNetwork(t *testing.T) {
	c, err := client.NewClientWithOpts(client.WithHost("unix://" + filepath.Join(t.TempDir(), "gone")))
	if err != nil {
		t.Fatal(err)
	}
	e := &Engine{Name: "docker", client: c}
	e.network = e.findNetwork
	if got := e.buildNetwork(false); got != "" {
		t.Errorf("got the network %q, want the default", got)
	}
}

func TestCDISpecificationsNameTheGPUs(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"a.yaml": "cdiVersion: 0.5.0\nkind: nvidia.com/gpu\ndevices:\n" +
			"- {name: \"0\", containerEdits: {deviceNodes: [{path: /dev/nvidia0}]}}\n- name: 1\n- name: all\n",
		"b.json":       "{\n\t" + `"kind":"nvidia.com/gpu",` + "\n\t" + `"devices": [{"name": "GPU-aa"}]}`,
		"c.yaml":       "kind: example.com/nic\ndevices: [{name: eth}]\n",
		"damaged.yaml": "kind: nvidia.com/gpu\ndevices: [{name: ",
		"empty.yaml":   "",
		// Engines read only the two extensions.
		"a.yaml.bak": "kind: nvidia.com/gpu\ndevices: [{name: stale}]\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got := cdiDevices([]string{filepath.Join(dir, "absent"), dir})
	if want := []string{"0", "1", "all", "GPU-aa"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
