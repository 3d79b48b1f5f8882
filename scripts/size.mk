# What the armv7 agent may weigh with xz, in bytes. See docs/performance.md.
XZ_BUDGET = 3500000

.PHONY: size

size: $(DIST)/linux-armv7/stbagent
	@plain=$$(wc -c <$<); packed=$$(xz -9 -c $< | wc -c); \
	echo "| armv7 binary | $$plain bytes, $$packed with xz |"; \
	[ $$packed -le $(XZ_BUDGET) ] || { echo "the budget is $(XZ_BUDGET) bytes with xz" >&2; exit 1; }
	@# One call of a method by name makes the linker keep every exported method.
	@mkdir -p build
	@GOOS=linux $(go_env.linux-armv7) $(GO_BUILD) -ldflags=-dumpdep -o /dev/null ./cmd/stbagent 2>build/links
	@grep -q 'main\.main' build/links
	@! grep -m 5 '<ReflectMethod>' build/links || { echo "dead-code removal is off" >&2; exit 1; }
