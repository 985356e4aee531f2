from coterie.partition.options import Fit


class E:
    def fit(self, labels, ev, **k):
        return Fit(labels, ev, **k)


def gather_evidence(network, lw, fw, rng):
    e = E()
    e.links = network.links
    e.shares = lw
    return e
