ACLOCAL_AMFLAGS = -I build-aux

AM_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	-I$(top_srcdir) -I$(top_srcdir)/txnlib/include \
	$(patsubst -I%,-isystem %,$(GLIB_CFLAGS) $(JSON_CFLAGS) $(LIBCONFIG_CFLAGS) $(SQLITE_CFLAGS) \
		$(JOURNAL_CFLAGS) $(LIBPQ_CFLAGS) $(PYTHON3_CFLAGS)) \
	-DBINDIR='"$(bindir)"' -DLIBDIR='"$(libdir)"' -DPKGLIBDIR='"$(pkglibdir)"' \
	-DPKGLIBEXECDIR='"$(pkglibexecdir)"' -DPKGDATADIR='"$(pkgdatadir)"'

WARNING_CFLAGS = -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wwrite-strings \
	-Wstrict-prototypes -Wmissing-prototypes -Wold-style-definition $(WERROR_CFLAGS)
# The archives also go into the Python extension, so they are position-independent.
AM_CFLAGS = -std=c11 -fPIC -fvisibility=hidden $(WARNING_CFLAGS) $(SANITIZER_CFLAGS) \
	$(PRECOMPILED_CFLAGS)
AM_LDFLAGS = -Wl,--as-needed

# Each local.mk adds to these.
bin_PROGRAMS =
pkglibexec_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
noinst_LIBRARIES =
check_LTLIBRARIES =
TESTS =
CLEANFILES =
EXTRA_DIST = .clang-format .clang-tidy CHANGELOG.md LICENSE README.md docs

include txnlib/local.mk
include refdata/local.mk
include monitors/local.mk
include tools/local.mk
include man/local.mk
include tests/local.mk

# The folders, the version and configure's findings are compiled in, and Automake does not rebuild
# for a new -D. This file changes when they do.
definitions = printf '%s\n' $(DEFS) $(AM_CPPFLAGS)
objects = $(foreach list,$(filter %_OBJECTS,$(.VARIABLES)),$($(list)))
$(objects): definitions.txt
definitions.txt: Makefile
	@$(definitions) | cmp -s - $@ || $(definitions) >$@
CLEANFILES += definitions.txt

# `make PRECOMPILE=yes` reads the large system headers once, and not for each file. It then cannot
# notice a missing #include, which tools/lint does. Libtool's objects need libc alone, and go without.
precompiled_headers = glib.h json.h inttypes.h stdio.h stdlib.h string.h unistd.h
$(filter %.o,$(objects)): $(if $(PRECOMPILE),precompiled.h.gch)
PRECOMPILED_CFLAGS = $(if $(PRECOMPILE),$(if $(filter %.o,$@),-include precompiled.h))
precompiled.h.gch: Makefile
	$(AM_V_at)printf '#include <%s>\n' $(precompiled_headers) >precompiled.h
	$(AM_V_GEN)$(COMPILE) -xc-header -o $@ precompiled.h
CLEANFILES += precompiled.h precompiled.h.gch

# Not the whole folder, where dpkg-buildpackage leaves what it builds.
EXTRA_DIST += debian/changelog debian/control debian/copyright debian/rules debian/source/format \
	debian/libtxnmon-dev.install debian/libtxnmon1.install debian/libtxnmon1.symbols \
	debian/txnmon-bridge.install debian/txnmon-cobol.install debian/txnmon-line.install \
	debian/txnmon.install debian/txnmon.postinst

# EXTRA_DIST names whole folders, where running the tests by hand leaves these.
dist-hook:
	find '$(distdir)' -name __pycache__ -prune -exec rm -rf {} +

# Nothing reads libtool's .la files once they are installed, but libtool cannot uninstall without them.
install-exec-hook:
	rm -f '$(DESTDIR)$(libdir)/libtxnmon.la' '$(DESTDIR)$(pkglibdir)/libtxnmon-cobol.la'

# Otherwise a handler whose user cannot write there would compile the package each time it starts.
install-data-hook:
	-$(PYTHON) -m compileall -q -d '$(pythonpackagedir)' '$(DESTDIR)$(pythonpackagedir)'

# The folders that are txnmon's alone go too, unless someone has put a file of their own there.
uninstall-hook:
	rm -f '$(DESTDIR)$(libdir)'/libtxnmon.so* '$(DESTDIR)$(pkglibdir)/libtxnmon-cobol.so'
	rm -rf '$(DESTDIR)$(pythonpackagedir)/__pycache__' '$(DESTDIR)$(pythontestingdir)/__pycache__'
	for folder in '$(pkglibdir)' '$(pkglibexecdir)' '$(pkgdatadir)' '$(docdir)'; do \
		test ! -d "$(DESTDIR)$$folder" || find "$(DESTDIR)$$folder" -type d -empty -delete || exit; \
	done
