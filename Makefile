# make test    every check; first installs the tools that it lacks
# make quick   vet and the short tests
# make rig     the bus drivers and the probe, in a guest with emulated boards
# make build   bin/accelnode
# make dist    tarballs, .deb and .rpm packages in dist/
# make release-check   lintian, and the packages under systemd, Slurm and Ansible; slow, and needs root
# make cluster   a rack of five nodes on this machine, until Ctrl-C
# make chaos   a job on five nodes through 100 seeded faults; SEED=N picks others
# make soak    mixed jobs and faults on a rack for 30 minutes, with no leak allowed; SOAK=2m and SEED=N change it; needs root
# make fuzz    each fuzz target for FUZZTIME (10m); FUZZ=REGEXP picks some
# make bench   speed and memory beside the peers, into docs/performance.md; BENCH=SUITE picks one
# make bitstreams   the shipped FPGA images, from hdl/
# make gpu-check   dist/gpu-check, a folder that checks a GPU on a machine with no Go

MODULES := . kernels/_gen examples/outside
ARCHES := amd64 arm64
LINT_VERSION := 2.12.2
LINT := $(CURDIR)/.tools/golangci-lint-$(LINT_VERSION)/bin/golangci-lint

# One setting for all steps lets them share the build cache. Only the race detector needs cgo.
export CGO_ENABLED := 0
# The Go tools spend less time collecting garbage this way. The tests keep the default.
compile lint vet generated cross: export GOGC := 400

.PHONY: test compile quick build dist packages release-check cluster chaos soak bench bitstreams gpu-check tools lint vet generated cross unit race noavx2 example rig

# Installing is mostly waiting, so the first steps go side by side.
test:
	$(MAKE) --jobs=2 --output-sync tools compile
	$(MAKE) lint vet generated cross unit race noavx2 example packages rig

compile:
	go build ./...

quick: vet
	go test -short ./...

build:
	go build -trimpath -buildvcs=auto -o bin/accelnode ./cmd/accelnode

# The builder's own Go settings would make the packages differ from machine to machine.
dist:
	ci/tools/dist.sh
	set -e; for arch in $(ARCHES); do \
		GOOS=linux GOARCH=$$arch GOAMD64=v1 GOARM64=v8.0 GOFLAGS=-mod=readonly \
		go build -trimpath -buildvcs=auto -ldflags=-s -o bin/$$arch/ ./cmd/accelnode; done
	rm -f dist/accelnode*
	ci/dist/pack.sh dist bin/$$(go env GOHOSTARCH)/accelnode $(ARCHES:%=bin/%/accelnode)

release-check: dist
	ci/tools/release.sh
	ci/tools/fpga.sh
	ci/tools/rig.sh
	go test -count=1 -timeout 1h -parallel 5 -tags release ./ci/dist $(CHECK)

cluster: build
	ci/cluster.sh $(CURDIR)/bin/accelnode

chaos:
	go test -count=1 -v -timeout 2h -run TestChaos ./cmd/accelnode -chaos.faults=100 -chaos.seed=$(or $(SEED),1)

soak:
	go test -count=1 -v -timeout 0 -run TestSoak ./cmd/accelnode -soak=$(or $(SOAK),30m) -chaos.seed=$(or $(SEED),1)

fuzz:
	ci/fuzz.sh $(or $(FUZZTIME),10m) '$(FUZZ)'

bench:
	ci/tools/peers.sh
	go run ./ci/bench -write $(BENCH)

bitstreams:
	ci/tools/fpga.sh
	go run ./cmd/accelnode fpga build -o bitstreams/hx8k

gpu-check:
	rm -rf dist/gpu-check
	go build -trimpath -ldflags=-s -o dist/gpu-check/ ./cmd/accelnode ./ci/gpu-check/makeclip
	cp ci/gpu-check/gpu-check.sh dist/gpu-check/

tools: $(LINT)
	ci/tools/base.sh
	ci/tools/dist.sh checks
	ci/tools/opencl.sh
	ci/tools/fpga.sh
	ci/tools/rig.sh
	ci/tools/dashboard.sh

$(LINT):
	ci/tools/lint.sh $(LINT_VERSION) $(@D:/bin=)

lint: $(LINT)
	set -e; for m in $(MODULES); do (cd $$m && $(LINT) run --config $(CURDIR)/.golangci.yml ./...); done

vet:
	set -e; for m in $(MODULES); do go -C $$m vet ./...; done

generated:
	ci/generated.sh

# Nothing runs the result, so it need not be optimised.
cross:
	GOOS=linux GOARCH=arm64 go build -gcflags='all=-N -l -dwarf=false' ./...

# This includes the test of import direction, in ci/.
unit:
	go test -vet=off -timeout 15m ./...

# The tests of rm run every built-in job, so the kernels are covered too.
race:
	CGO_ENABLED=1 go test -race -vet=off -short ./drivers/... ./host/... ./rm
	CGO_ENABLED=1 go test -race -vet=off $$(go list ./rm/... | grep /rm/)

# GODEBUG is read before the test cache can see it, hence -count.
noavx2:
	GODEBUG=cpu.avx2=off go test -vet=off -short -count=1 ./kernels/...

example:
	go -C examples/outside test ./...

packages: tools
	go test -count=1 -tags dist ./ci/dist

# The test cache cannot see the programs that are built for the guest, hence -count.
rig: tools
	go test -count=1 -tags rig ./ci/rig
