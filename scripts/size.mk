# What the armv7 agent may weigh, in bytes. See docs/performance.md.
SIZE_BUDGET = 9000000
XZ_BUDGET = 2700000

.PHONY: size

size: $(DIST)/linux-armv7/stbagent
	@plain=$$(wc -c <$<); packed=$$(xz -9 -c $< | wc -c); \
	echo "| armv7 binary | $$plain bytes, $$packed with xz |"; \
	[ $$plain -le $(SIZE_BUDGET) ] && [ $$packed -le $(XZ_BUDGET) ] || \
		{ echo "the budget is $(SIZE_BUDGET) bytes, $(XZ_BUDGET) with xz" >&2; exit 1; }
	@# One call of a method by name makes the linker keep every exported method.
	@mkdir -p build
	@GOOS=linux $(go_env.linux-armv7) $(GO_BUILD) -ldflags=-dumpdep -o /dev/null ./cmd/stbagent 2>build/links
	@grep -q 'main\.main' build/links
	@! grep -m 5 '<ReflectMethod>' build/links || { echo "dead-code removal is off" >&2; exit 1; }
