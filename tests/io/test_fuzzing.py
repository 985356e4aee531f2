"""Damaged files give a sound network or an InputError, and nothing else."""

import os
import random
import re

import pytest

from coterie.errors import InputError
from coterie.io import read

ROUNDS = int(os.environ.get("COTERIE_FUZZ_ROUNDS", "150"))
SAMPLES = {
    "header.csv": 'Title\nsource,target,weight,layer\n"a,1",b,1.5,x\n# c\nb,c,2,y\nc,"a,1",3,x\n',
    "bare.txt": "% sym\n1 2 1\n2\t3 2\n3 4 1\n4 1 5\n",
    "matrix.csv": ";a;b;c\na;0;1,5;0\nb;1,5;0;2\nc;0;2;0\n",
    "nodes.csv": "id,age,day,ok\na,1,2020-01-02,true\nb,2.5,2021-03-04,false\nc,,,\n",
    "features.csv": "node,x,y\na,1,2\nb,0.5,\nc,3,4\n",
    "g.gml": 'graph [ node [ id 1 label "a&#38;" x 2 ] node [ id 2 ]\n'
    "edge [ source 1 target 2 value 3 ] ]",
    "g.graphml": '<?xml version="1.0" encoding="UTF-8"?><graphml>'
    '<key id="k" for="all" attr.name="weight"><default>2</default></key>'
    '<graph><node id="a"><data key="k">1</data></node><node id="b"/>'
    '<edge source="a" target="b"><data key="k">3</data></edge></graph></graphml>',
    "g.gexf": '<gexf><graph><attributes class="node"><attribute id="0" title="t" type="float"/>'
    '</attributes><nodes><node id="a"><attvalues><attvalue for="0" value="1"/></attvalues></node>'
    '<node id="b"/></nodes><edges><edge source="a" target="b" weight="2"/></edges></graph></gexf>',
    "g.net": '*Vertices 3\n1 "a" 0.1 0.2 box ic Red\n2 b\n*Arcs :1 "x"\n1 2 2\n*Edgeslist\n1 2 3\n'
    "*Matrix\n0 1 0\n0 0 1\n1 0 0\n*Partition p\n*Vertices 3\n1\n2\n1\n",
    "g.graph": "% c\n3 2 011 1\n5 2 7\n6 1 7 3 2\n4 2 2\n",
    "g.mtx": "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 1.5\n3 2 2\n",
    "dense.mtx": "%%MatrixMarket matrix array real general\n2 2\n0\n1\n1\n0\n",
    "g.mpx": "#TYPE\nmultiplex\n#ACTOR ATTRIBUTES\nage,NUMERIC\n#EDGE ATTRIBUTES\nweight,NUMERIC\n"
    "#ACTORS\na,1\n#EDGES\na,b,x,2\nb,c,y,1\n",
}
SCRAPS = [
    *'\n\r\t ,;|"#%*[]<>:.-\0é²٣\ufeff',
    "",
    "0",
    "-1",
    "9" * 25,
    "1e999",
    "nan",
    "\n\n",
    "\udcff",
]


def damaged(text, draw):
    words = re.findall(r"\w+|\W", text)
    for _ in range(draw.randint(1, 4)):
        start = draw.randrange(len(words) + 1)
        stop = start + draw.choice([0, 1, 1, 1, 3, 10, 1000])
        words[start:stop] = [draw.choice(SCRAPS if draw.random() < 0.7 else words or SCRAPS)]
    return "".join(words).encode(errors="surrogateescape")


@pytest.mark.parametrize("name", SAMPLES)
def test_only_input_errors_come_out(name, saved):
    def network_of(content):
        path = saved(content, name)
        if path.stem in ("nodes", "features"):
            return read([("a", "b")], **{path.stem: path})
        return read(path)

    assert network_of(SAMPLES[name]).n_edges
    draw = random.Random(name)
    for _ in range(ROUNDS):
        try:
            network = network_of(damaged(SAMPLES[name], draw))
        except InputError:
            continue
        assert len(set(network.nodes)) == network.n_nodes > network.links.indices.max(initial=0)
        assert (network.links.weights > 0).all()
