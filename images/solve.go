package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/cudarepro/cudarepro/internal/conda"
)

func (r recipe) problem(arch string) conda.Problem {
	if r.Fit != "" {
		r.Specs = append(slices.Clip(r.Specs), r.Fit)
	}
	// 2.28 is the oldest glibc that NVIDIA still builds for. This machine's own says nothing about the image's.
	return conda.Problem{Specs: r.Specs, Platform: conda.Platform(arch), Glibc: cmp.Or(os.Getenv("CONDA_OVERRIDE_GLIBC"), "2.28")}
}

func (r recipe) key(arch string) string { return key(r.problem(arch), r.CUDA, r.Only) }

func (r recipe) String() string { return strings.Join(r.axes, " with ") }

// A verdict is the solver's answer as the cache keeps it.
type verdict struct {
	solution
	Axes     []string `json:"axes"`
	Platform string   `json:"platform"`
	Specs    []string `json:"specs"`
	Only     []string `json:"only,omitempty"`
	// Refusal says why there is no solution. It holds only where the solver cannot be asked again.
	Refusal string `json:"refusal,omitempty"`
}

// solve returns the locked solution, or the one in the cache, or a new one.
func (j *job) solve(ctx context.Context, r recipe) (solution, error) {
	asked := key(r.Specs, r.Only)
	if locked, ok := j.locked.Conda[r.Name]; ok {
		if locked.Recipe == asked {
			return locked, nil
		}
		for _, p := range locked.Packages { // more is asked for now, so what was there stays as it was
			r.Specs = append(slices.Clip(r.Specs), p.Spec())
		}
	}
	s, err := j.solveUnlocked(ctx, r)
	s.Recipe = asked
	return s, err
}

func (j *job) solveUnlocked(ctx context.Context, r recipe) (solution, error) {
	name := r.key(j.plan.arch) + ".json"
	return once(ctx, j.Preparer, "solution "+name, func() (solution, error) {
		var v verdict
		known := j.Cache.read(solutionsShelf, name, &v) && v.check() == nil
		_, noTool := conda.Tool()
		switch {
		case known && v.Refusal == "" && (!j.Update || j.Offline):
			j.Cache.use(solutionsShelf, name)
			return v.solution, nil
		case known && v.Refusal != "" && (j.Offline || noTool != nil):
			return solution{}, &UnavailableError{v.Refusal}
		case j.Offline || noTool != nil:
			if s, ok := j.solvedWithMore(r); ok {
				return s, nil
			} else if j.Offline {
				return s, notCached(r.String())
			}
		}
		v = verdict{solution{Recipe: key(r.Specs, r.Only)}, r.axes, conda.Platform(j.plan.arch), r.Specs, r.Only, ""}
		var err error
		v.Packages, err = j.choose(ctx, r)
		v.Packages = r.keep(v.Packages)
		if none := new(conda.NoSolution); errors.As(err, &none) {
			v.Refusal = fmt.Sprintf("conda-forge has no %s: %s", r, none.Reason)
			err = &UnavailableError{v.Refusal}
		} else if err != nil {
			return solution{}, err
		}
		return v.solution, cmp.Or(err, j.Cache.write(solutionsShelf, name, v))
	})
}

func (r recipe) keep(packages []conda.Package) []conda.Package {
	return slices.DeleteFunc(packages, func(p conda.Package) bool { return r.Only != nil && !slices.Contains(r.Only, p.Name) })
}

// solvedWithMore finds in the cache this stack's solution for more cells than run now, as after fetching a whole matrix.
func (j *job) solvedWithMore(r recipe) (solution, bool) {
	own := []string{packagesAxis}
	for axis, value := range j.plan.stack.Axes {
		own = append(own, axis+" "+value)
	}
	for _, name := range glob(j.Cache.path(solutionsShelf, ""), "*.json") {
		var v verdict
		if !j.Cache.read(solutionsShelf, name, &v) || v.Refusal != "" || v.check() != nil || v.Platform != conda.Platform(j.plan.arch) ||
			!subset(r.Specs, v.Specs) || !subset(r.axes, v.Axes) || !subset(v.Axes, own) || v.Only != nil && (r.Only == nil || !subset(r.Only, v.Only)) {
			continue
		}
		s := solution{Packages: r.keep(v.Packages)}
		if !slices.ContainsFunc(s.Packages, func(p conda.Package) bool { return !j.Cache.has(packagesShelf, p.ID()) }) {
			return s, true
		}
	}
	return solution{}, false
}

func subset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(s string) bool { return !slices.Contains(all, s) })
}

// choose solves a recipe. Packages without CUDA in them go with any toolkit, also one that conda-forge lacks.
func (j *job) choose(ctx context.Context, r recipe) ([]conda.Package, error) {
	if r.Fit != "" {
		free := r
		free.Fit = ""
		packages, err := j.ask(ctx, r, free.problem(j.plan.arch))
		if err != nil || !slices.ContainsFunc(packages, func(p conda.Package) bool { return p.Name == "cuda-version" || p.Name == "cudatoolkit" }) {
			return packages, err
		}
	}
	return j.ask(ctx, r, r.problem(j.plan.arch))
}

// ask runs the solver. Solvers take much memory and lock their index, so one runs at a time.
func (j *job) ask(ctx context.Context, r recipe, problem conda.Problem) (packages []conda.Package, err error) {
	leave, err := j.solvers.enter(ctx, 1)
	if err != nil {
		return nil, err
	}
	defer leave()
	for _, problem.CUDA = range r.CUDA {
		if packages, err = conda.Solve(ctx, problem, j.Cache.path(indexShelf, "")); !errors.As(err, new(*conda.NoSolution)) {
			break
		}
	}
	if errors.Is(err, conda.ErrNoTool) {
		err = &UnavailableError{fmt.Sprintf("%s comes from conda-forge, but %v", r, err)}
	}
	return packages, err
}

func (j *job) fetchPackages(ctx context.Context, r recipe, packages []conda.Package) error {
	if len(packages) > 0 && j.Offline {
		return notCached("the package " + packages[0].Spec())
	}
	if err := j.locate(ctx, r, packages); err != nil {
		return err
	}
	var group errgroup.Group // one failure leaves the other downloads running: other stacks may wait for them
	for _, p := range packages {
		group.Go(func() error {
			_, err := once(ctx, j.Preparer, "package "+p.ID(), func() (string, error) {
				return j.fetch(ctx, packagesShelf, p.ID(), packageDownload(p), p.URL, p.SHA256, conda.Unpack)
			})
			return err
		})
	}
	return group.Wait()
}

// locate asks the tool, which knows the user's mirror, where packages are that were chosen in an earlier run.
func (j *job) locate(ctx context.Context, r recipe, packages []conda.Package) error {
	if len(packages) == 0 || packages[0].URL != "" {
		return nil
	}
	problem := r.problem(j.plan.arch)
	problem.Specs, r.CUDA = nil, []string{anyCUDA}
	for _, p := range packages {
		problem.Specs = append(problem.Specs, p.Spec())
	}
	found, err := j.ask(ctx, r, problem)
	if errors.As(err, new(*conda.NoSolution)) {
		return fmt.Errorf("conda-forge no longer has the packages that were chosen for %s ('cudarepro images fetch --update' chooses again): %w", r, err)
	}
	for _, f := range found {
		if i := slices.IndexFunc(packages, func(p conda.Package) bool { return p.Name == f.Name }); i >= 0 {
			packages[i].URL = f.URL
		}
	}
	return err
}
