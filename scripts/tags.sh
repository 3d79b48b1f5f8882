#!/bin/sh
# Prints Go's build tags for an agent without the named features, or without all
# of them for "all". Each feature is wired in by cmd/stbagent/feature_NAME.go,
# which the tag omit_NAME leaves out.
set -euf

features='mqttstatus bulkdata diagnostics modules simulator xmpp usp'

omitted=
for name in $*; do
	case " $features all " in
	*" $name "*) omitted="$omitted $name " ;;
	*)
		echo "OMIT: there is no feature '$name'; expected all, or some of: $features" >&2
		exit 2
		;;
	esac
done

# The agent speaks no HTTP/2.
tags=nethttpomithttp2
for name in $features; do
	case $omitted in *" $name "* | *" all "*) tags=$tags,omit_$name ;; esac
done
echo "$tags"
