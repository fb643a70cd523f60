# The worker puts the parent of this folder on PYTHONPATH.
pythonpackagedir = $(pkglibdir)/python/txnmon
dist_pythonpackage_DATA = \
	txnlib/python/txnmon/__init__.py \
	txnlib/python/txnmon/_backend.py \
	txnlib/python/txnmon/_channel.py \
	txnlib/python/txnmon/_claims.py \
	txnlib/python/txnmon/_client.py \
	txnlib/python/txnmon/_connection.py \
	txnlib/python/txnmon/_error.py \
	txnlib/python/txnmon/_event_loop.py \
	txnlib/python/txnmon/_fields.py \
	txnlib/python/txnmon/_handler.py \
	txnlib/python/txnmon/_lines.py \
	txnlib/python/txnmon/_link.py \
	txnlib/python/txnmon/_looking.py \
	txnlib/python/txnmon/_plans.py \
	txnlib/python/txnmon/_records.py \
	txnlib/python/txnmon/_repairs.py \
	txnlib/python/txnmon/_results.py \
	txnlib/python/txnmon/_socket.py \
	txnlib/python/txnmon/_submitting.py \
	txnlib/python/txnmon/_times.py \
	txnlib/python/txnmon/_transaction.py \
	txnlib/python/txnmon/_wire.py \
	txnlib/python/txnmon/_worker.pyi \
	txnlib/python/txnmon/aio.py \
	txnlib/python/txnmon/pytest_plugin.py \
	txnlib/python/txnmon/py.typed

pythontestingdir = $(pythonpackagedir)/testing
dist_pythontesting_DATA = \
	txnlib/python/txnmon/testing/__init__.py \
	txnlib/python/txnmon/testing/_folder.py \
	txnlib/python/txnmon/testing/_memory.py \
	txnlib/python/txnmon/testing/_refdata.py \
	txnlib/python/txnmon/testing/_run.py \
	txnlib/python/txnmon/testing/_site.py \
	txnlib/python/txnmon/testing/_trial.py

EXTRA_DIST += pyproject.toml txnlib/python/build_backend.py txnlib/python/pyproject.toml
