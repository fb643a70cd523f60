"""A standby serves the commands that only look, as its primary does, and refuses the others."""


def test_a_standby_shows_what_the_primary_has_just_done(pair):
    for quantity in 5, 7:
        id = pair.primary.submit("RCV", "BOLT", "--wait", Quantity=quantity)
        for command in ("show", id), ("dsppfm", "STOCK"), ("list",), ("journal", "STOCK"):
            assert pair.standby.text(*command) == pair.primary.text(*command)
