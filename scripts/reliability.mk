# The long runs of docs/development.md. `go test` holds short ones.
KILLS ?= 1000
SEED ?= 1
SESSIONS ?= 100000
RACE_SESSIONS ?= 10000
FUZZTIME ?= 5m

.PHONY: kills faults soak fuzz

kills:
	go test ./test/e2e -count=1 -timeout=0 -v -run '^TestRandomKills$$' -kills $(KILLS)

faults:
	go test ./test/e2e -count=1 -timeout=0 -parallel 3 -run '^TestEveryFileOperationFails$$' -every-fault -fault-seed $(SEED)

soak:
	go test ./test/soak -count=1 -timeout=0 -v -run '^TestSoak$$' -sessions $(SESSIONS)
	go test ./test/soak -count=1 -timeout=0 -v -run '^TestSoak$$' -race -sessions $(RACE_SESSIONS)

# FUZZ=soap runs only the targets whose package or name matches.
fuzz:
	FUZZTIME=$(FUZZTIME) sh scripts/fuzz.sh '$(FUZZ)'
