"""Two sites that replicate through one database, each by way of a proxy of its own."""

import json

from support.proxy import Proxy
from support.site import refdata_text
from support.waiting import wait_until

NAME = "plant1"


class Pair:
    """`primary` and `standby` are the roles that the sites begin with."""

    def __init__(self, primary, standby, database, takeover_after=0):
        self.primary, self.standby = self.sites = primary, standby
        self.database = database
        self.takeover_after = takeover_after
        self.proxies = {site: Proxy(database.server.port) for site in self.sites}

    def setting(self, site, **changes):
        """The value of `replication` for that site."""
        address = f"host=127.0.0.1 port={self.proxies[site].port} dbname={self.database.name}"
        setting = {"database": f"{address} user=admin", "name": NAME}
        return setting | {"takeover_after": self.takeover_after} | changes

    def replicate(self, site, **changes):
        """Puts the setting in the site's reference data, in place of any that it has."""
        lines = site.read("refdata.cfg").splitlines()
        lines = [line for line in lines if not line.startswith("replication =")]
        lines.append(f"replication = {refdata_text(self.setting(site, **changes))};\n")
        site.write("refdata.cfg", "\n".join(lines))

    def start(self):
        self.primary.start()
        self.seed(self.standby)

    def seed(self, site):
        site.start("--standby")

    def close(self):
        """The standby stops first, or it might take over. Site.close() reports what is left."""
        try:
            for site in reversed(self.sites):
                self.proxies[site].resume()
                if (site.path / "store").exists() and site.processes():
                    site.run("stop", "--immediate", status=None)
        finally:
            for proxy in self.proxies.values():
                proxy.close()


def wait_for_role(site, role):
    """Returns `status`, once it shows that role."""

    def status():
        shown = site.run("status", "--json", status=None).stdout
        return shown and json.loads(shown).get("role") == role and json.loads(shown)

    return wait_until(status, f"{site.path.name} to be {role}")
