# The checks of stblab tune and of shards in docs/storms.md. They take about 20 minutes, and want a quiet machine.
# STORM_FLAGS="--genieacs URL" adds those against a running GenieACS.
STORM_PARTS ?= tune,tune-genieacs,shards

.PHONY: bench-tune

bench-tune:
	go build -o bin/ ./cmd/stblab
	go run ./test/bench/storm --stblab bin/stblab --only $(STORM_PARTS) $(STORM_FLAGS)
