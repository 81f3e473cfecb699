package remotelab

import (
	"crypto/rand"
	_ "embed"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/cudarepro/cudarepro/internal/testlab"
	"github.com/cudarepro/cudarepro/internal/testlab/double"
)

var (
	//go:embed slurm.conf
	slurmConf string
	//go:embed node.sh
	nodeScript string
)

// A Cluster is Slurm with munge. Its partition "gpu", which is the default, and "urgent", which pre-empts it,
// both hold every node. The nodes are n1, n2 and so on, and each has its name as a feature.
type Cluster struct {
	// Dir holds everything that the daemons store. Private, within it, is empty on the nodes.
	Dir, Private string
	Nodes        []*double.Double
	t            testing.TB
}

// NewCluster starts a cluster with a node for each machine. On its node, a machine's driver is where a real one
// would be: in /dev and in the loader's cache.
func NewCluster(t testing.TB, machines ...double.Machine) *Cluster {
	t.Helper()
	for program, from := range map[string]string{"munged": "munge", "slurmctld": "slurmctld", "slurmd": "slurmd", "sbatch": "slurm-client"} {
		testlab.Need(t, program, "Debian's "+from)
	}
	dir := testlab.ShortDir(t)
	c := &Cluster{Dir: dir, Private: dir + "/private", t: t}
	must(t, os.Mkdir(c.Private, 0o755))
	must(t, os.WriteFile(dir+"/munge.key", []byte(rand.Text()+rand.Text()), 0o600))

	ports := freePorts(1 + len(machines))
	conf, gres := strings.NewReplacer("@DIR@", dir, "@PORT@", fmt.Sprint(ports[0])).Replace(slurmConf), ""
	for i, m := range machines {
		d := double.New(t, m)
		c.Nodes = append(c.Nodes, d)
		conf += fmt.Sprintf("NodeName=n%d NodeHostname=n%[1]d NodeAddr=127.0.0.1 Port=%d CPUs=4 Features=n%[1]d Gres=gpu:%[3]d\n", i+1, ports[i+1], len(d.GPUs))
		for gpu := range d.GPUs {
			gres += fmt.Sprintf("NodeName=n%d Name=gpu File=/dev/gres%d\n", i+1, gpu)
		}
	}
	Write(t, dir+"/slurm.conf", conf+"PartitionName=gpu Nodes=ALL Default=YES\nPartitionName=urgent Nodes=ALL PriorityTier=2\n")
	Write(t, dir+"/gres.conf", gres)
	Write(t, dir+"/plugstack.conf", "")

	startDaemon(t, dir+"/munged.log", fmt.Sprintf("munged --foreground --force --socket %[1]s/munge --key-file %[1]s/munge.key "+
		"--pid-file /run/munged.pid --seed-file /run/munged.seed", dir), nil)
	testlab.Await(t, "munged", Exists(dir+"/munge"))
	startDaemon(t, dir+"/slurmctld.log", "hostname localhost\nslurmctld -D", []string{c.Env()}, "--uts")
	testlab.Await(t, "slurmctld", func() bool { return c.Command("scontrol", "ping").Run() == nil })
	for i, d := range c.Nodes {
		startDaemon(t, fmt.Sprintf("%s/n%d.log", dir, i+1), strings.TrimSpace(nodeScript), []string{
			c.Env(), fmt.Sprint("node=n", i+1), "root=" + d.Root, "libraries=" + d.DriverDir(), "private=" + c.Private,
		}, "--uts")
	}
	testlab.Await(t, "the nodes", func() bool {
		out, _ := c.Command("sinfo", "--noheader", "--Node", "--partition=gpu", "--format=%T").Output()
		return strings.Count(string(out), "idle\n") == len(machines)
	})
	return c
}

// freePorts stays below the ports that the kernel hands out, one of which could be taken before a daemon binds it.
func freePorts(n int) (ports []int) {
	for len(ports) < n {
		port := 10000 + mathrand.IntN(20000)
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil && listener.Close() == nil && !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	return ports
}

// Env returns the variable that points Slurm's commands at the cluster.
func (c *Cluster) Env() string { return "SLURM_CONF=" + c.Dir + "/slurm.conf" }

// Command returns one of Slurm's commands.
func (c *Cluster) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = c.Dir, []string{"PATH=/usr/bin:/bin", c.Env()}
	return cmd
}

// Do runs one of Slurm's commands, which has to succeed.
func (c *Cluster) Do(program string, args ...string) string {
	c.t.Helper()
	return testlab.Must(c.t, c.Command(program, args...))
}

// Jobs returns the ids of cudarepro's jobs that are in one of the states, such as "pending,running" or "all".
func (c *Cluster) Jobs(states string) []string {
	c.t.Helper()
	return strings.Fields(c.Do("squeue", "--noheader", "--name=cudarepro", "--format=%i", "--states="+states))
}

// Active counts cudarepro's jobs that have not ended.
func (c *Cluster) Active() int { return len(c.Jobs("pending,running,configuring,completing")) }

// Occupy starts someone else's job, which holds some of a node's GPUs until it is cancelled, and returns its id.
func (c *Cluster) Occupy(node string, gpus int, args ...string) string {
	c.t.Helper()
	id := c.Do("sbatch", append(args, "--parsable", "--nodelist="+node, fmt.Sprint("--gres=gpu:", gpus), "--output=/dev/null", "--wrap=sleep 3600")...)
	testlab.Await(c.t, "the job "+id, func() bool { return c.Do("squeue", "--noheader", "--format=%T", "--jobs="+id) == "RUNNING" })
	return id
}

// Project makes a project whose files the nodes cannot see, and whose cache they can.
func (c *Cluster) Project(matrix string, env ...string) *Project {
	c.t.Helper()
	return NewProject(c.t, c.Private, matrix, append(env, c.Env(), "CUDAREPRO_CACHE="+c.Dir+"/shared")...)
}
