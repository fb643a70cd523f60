AC_PREREQ([2.69])
AC_INIT([txnmon], [1.0.0])
AC_CONFIG_SRCDIR([txnlib/include/txnmon.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AR_FLAGS=cr
AC_SUBST([ARFLAGS], [cr])
AM_PROG_AR
LT_INIT([disable-static])

PKG_CHECK_MODULES([GLIB], [glib-2.0 >= 2.74])
PKG_CHECK_MODULES([JSON], [json-c >= 0.15])
PKG_CHECK_MODULES([LIBCONFIG], [libconfig >= 1.5])
PKG_CHECK_MODULES([NCURSES], [ncursesw >= 6.0])
PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.40])
PKG_CHECK_MODULES([JOURNAL], [libzstd >= 1.4 libxxhash >= 0.8])
PKG_CHECK_MODULES([CHECK], [check], [], [AC_MSG_WARN([make check needs the package check])])
AC_CHECK_LIB([db-5.3], [db_env_create], [AC_SUBST([DB_LIBS], [-ldb-5.3])],
  [AC_MSG_ERROR([Berkeley DB 5.3 is missing: install libdb5.3-dev])])
AC_CHECK_LIB([csv], [csv_parse], [AC_SUBST([CSV_LIBS], [-lcsv])],
  [AC_MSG_ERROR([libcsv is missing: install libcsv-dev])])

AC_CACHE_CHECK([for a Python with pytest and xdist], [ac_cv_path_PYTHON],
  [AC_PATH_PROGS_FEATURE_CHECK([PYTHON], [python3],
    [AS_IF(["$ac_path_PYTHON" -c 'import pytest, xdist' 2>/dev/null],
      [ac_cv_path_PYTHON=$ac_path_PYTHON ac_path_PYTHON_found=:])],
    [ac_cv_path_PYTHON=python3
     AC_MSG_WARN([make check needs the packages python3-pytest and python3-pytest-xdist])],
    [/usr/bin$PATH_SEPARATOR$PATH])])
AC_SUBST([PYTHON], [$ac_cv_path_PYTHON])

AC_PATH_PROG([SCDOC], [scdoc])
AS_IF([test -z "$SCDOC"], [AC_MSG_WARN([the manual pages need the package scdoc, and are left out])])
AM_CONDITIONAL([HAVE_SCDOC], [test -n "$SCDOC"])

AC_ARG_WITH([cobol],
  [AS_HELP_STRING([--with-cobol], [support GnuCOBOL programs (default: if libcob is found)])],
  [], [with_cobol=check])
AS_IF([test "$with_cobol" != no], [AC_CHECK_LIB([cob], [cob_get_param_field], [with_cobol=yes],
  [AS_IF([test "$with_cobol" = yes], [AC_MSG_ERROR([GnuCOBOL 3.1 is missing: install gnucobol])])])])
AM_CONDITIONAL([HAVE_COBOL], [test "$with_cobol" = yes])

AC_ARG_WITH([nats],
  [AS_HELP_STRING([--with-nats], [build persistent lines (default: if libnats is found)])],
  [], [with_nats=check])
AS_IF([test "$with_nats" != no], [PKG_CHECK_MODULES([NATS], [libnats >= 3.4 openssl], [with_nats=yes],
  [AS_IF([test "$with_nats" = yes], [AC_MSG_ERROR([libnats or OpenSSL is missing: install libnats-dev libssl-dev])])])])
AM_CONDITIONAL([HAVE_NATS], [test "$with_nats" = yes])

AC_ARG_WITH([postgresql],
  [AS_HELP_STRING([--with-postgresql], [build replication and the database bridge (default: if libpq is found)])],
  [], [with_postgresql=check])
AS_IF([test "$with_postgresql" != no], [PKG_CHECK_MODULES([LIBPQ], [libpq >= 14], [with_postgresql=yes],
  [AS_IF([test "$with_postgresql" = yes], [AC_MSG_ERROR([libpq is missing: install libpq-dev])])])])
AM_CONDITIONAL([HAVE_POSTGRESQL], [test "$with_postgresql" = yes])

dnl An interpreter cannot load what is built with AddressSanitizer, unless that is preloaded.
AC_ARG_WITH([python],
  [AS_HELP_STRING([--with-python], [make Python handlers fast (default: if its headers are found)])],
  [], [AS_IF([test "$enable_sanitizers" = yes], [with_python=no], [with_python=check])])
AS_IF([test "$with_python" != no], [PKG_CHECK_MODULES([PYTHON3], [python3 >= 3.10], [with_python=yes],
  [AS_IF([test "$with_python" = yes], [AC_MSG_ERROR([Python's headers are missing: install python3-dev])],
    [AC_MSG_WARN([Python handlers will be slow without the package python3-dev])])])])
AM_CONDITIONAL([HAVE_PYTHON_HEADERS], [test "$with_python" = yes])

AC_ARG_WITH([systemd],
  [AS_HELP_STRING([--with-systemd], [install the systemd unit (default: if libsystemd is found)])],
  [], [with_systemd=check])
AS_IF([test "$with_systemd" != no], [PKG_CHECK_MODULES([SYSTEMD], [libsystemd],
  [with_systemd=yes
   AC_DEFINE([HAVE_SYSTEMD])],
  [AS_IF([test "$with_systemd" = yes],
    [AC_MSG_ERROR([libsystemd is missing: install libsystemd-dev])])])])
AM_CONDITIONAL([HAVE_SYSTEMD], [test "$with_systemd" = yes])
AC_ARG_WITH([systemdsystemunitdir],
  [AS_HELP_STRING([--with-systemdsystemunitdir=DIR],
    [where the unit goes (default: PREFIX/lib/systemd/system)])],
  [], [with_systemdsystemunitdir='${prefix}/lib/systemd/system'])
AC_SUBST([systemdsystemunitdir], [$with_systemdsystemunitdir])

dnl For txnmon --version.
optional_parts=
m4_foreach_w([part], [cobol nats postgresql python systemd],
  [test "$with_[]part" != yes || optional_parts="${optional_parts:+$optional_parts }part"
])
AC_DEFINE_UNQUOTED([OPTIONAL_PARTS], ["$optional_parts"])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR_CFLAGS], [-Werror])])

AC_ARG_ENABLE([sanitizers],
  [AS_HELP_STRING([--enable-sanitizers], [build with AddressSanitizer and UBSan])])
AS_IF([test "$enable_sanitizers" = yes], [AC_SUBST([SANITIZER_CFLAGS],
  ["-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])])

dnl Outside /usr the loader does not know the library's folder, so txnmon.pc names it.
AS_IF([test "$prefix" != /usr], [AC_SUBST([PC_RPATH], ['-Wl,-rpath,${libdir}'])])

AC_CONFIG_FILES([Makefile txnlib/txnmon.pc])
AC_OUTPUT
