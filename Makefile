TOOLCHAINS := $(CURDIR)/.toolchains
WITH_TOOLCHAINS := PATH="$(TOOLCHAINS)/bin:$$PATH"

# The file name reaches the script through the environment, so that neither make nor the shell reads it.
override INPUT := $(value INPUT)
export INPUT

.PHONY: bench chaos dist build run test test-all toolchains lint

build:
	CGO_ENABLED=0 go build -o bin/shamal ./cmd/shamal

dist:
	scripts/dist.sh "$${DIST:-dist}"

run: build
	@examples/wordcount/run.sh bin/shamal $${INPUT:+"$$INPUT"}

test:
	go test ./...

test-all: toolchains
	$(WITH_TOOLCHAINS) scripts/test-all.sh

# SEED, FAULTS, SOAK (minutes) and PLANT are optional: see docs/chaos.md.
chaos: toolchains
	$(WITH_TOOLCHAINS) go run ./test/chaos $${SEED:+-seed "$$SEED"} $${FAULTS:+-faults "$$FAULTS"} $${SOAK:+-soak "$$SOAK"} $${PLANT:+-plant "$$PLANT"}

toolchains:
	scripts/toolchains.sh "$(TOOLCHAINS)"

lint: toolchains
	$(WITH_TOOLCHAINS) scripts/lint.sh

# bench/README.md explains these variables. ARGS is for the harness's other flags.
bench: toolchains
	$(WITH_TOOLCHAINS) go run ./bench -out "$$OUT" -workloads "$$WORKLOADS" $${ROUNDS:+-rounds "$$ROUNDS"} $(ARGS)
