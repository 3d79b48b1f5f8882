# The most that the armv7 agent may take with xz, in bytes.
XZ_BUDGET = 3500000

build_armv7 = GOOS=linux $(go_env.linux-armv7) scripts/build.sh

# $(call size_row,FILE,LABEL) prints a row of a table, and fails over the budget.
size_row = plain=$$(wc -c <$1); packed=$$(xz -9 -c $1 | wc -c); \
	echo "| $2 | $$plain bytes, $$packed with xz |"; \
	[ $$packed -le $(XZ_BUDGET) ] || { echo "the budget is $(XZ_BUDGET) bytes with xz" >&2; exit 1; }

.PHONY: size

size: $(DIST)/linux-armv7/stbagent
	@$(call size_row,$<,armv7 binary$(if $(OMIT), with OMIT=$(OMIT)))
	@$(build_armv7) build/core/stbagent '$(VERSION)' all
	@$(call size_row,build/core/stbagent,armv7 core)
	@# One call of a method by name makes the linker keep every exported method.
	@$(build_armv7) /dev/null '$(VERSION)' '$(OMIT)' -ldflags=-dumpdep 2>build/links
	@grep -q 'main\.main' build/links
	@! grep -m 5 '<ReflectMethod>' build/links || { echo "dead-code removal is off" >&2; exit 1; }
