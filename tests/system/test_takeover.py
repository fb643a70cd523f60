"""txnmon takeover: planned, after a death, and alone."""


def test_a_standby_takes_over_from_a_primary_that_is_stopped(pair):
    first, second = pair.sites
    id = first.submit("RCV", "BOLT", "--wait", Quantity=5)
    assert "already the primary" in first.text("takeover")
    first.run("stop")
    assert str(first.path) in second.json("takeover")["took_over_from"]
    assert second.submit("RCV", "BOLT", "--wait", Quantity=5) == id + 1
    assert "deposed" in first.run("takeover", status=1).stderr
