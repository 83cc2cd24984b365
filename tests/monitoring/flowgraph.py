"""A GNU Radio flowgraph that plays a cf32 file into a ZeroMQ sink. The system's Python runs it.

flowgraph.py FILE ADDRESS {pub,push} {tags,plain} ITEM_SAMPLES
"""

import sys

import numpy as np
import pmt
from gnuradio import blocks, gr, zeromq

path, address, kind, tagging, item_samples = sys.argv[1:]
item_samples = int(item_samples)

# What a UHD source sends, then a value of each other type.
values = {
    "rx_freq": pmt.from_double(868e6),
    "rx_rate": pmt.from_double(2e6),
    "rx_time": pmt.make_tuple(pmt.from_uint64(7), pmt.from_double(0.5)),
    "dict": pmt.to_pmt({"a": 1, "b": [1.5, "x", None], "c": {"d": True}}),
    "list": pmt.list3(pmt.from_long(-(2**40)), pmt.from_complex(1j), pmt.PMT_F),
    "vector": pmt.make_vector(2, pmt.from_float(1.0)),
    "blob": pmt.init_u8vector(3, [1, 2, 3]),
}
for name in ("s8", "u16", "s16", "u32", "s32", "u64", "s64", "f32", "f64", "c32", "c64"):
    values[name] = getattr(pmt, f"make_{name}vector")(3, 1)
tags = [
    gr.tag_utils.python_to_tag((0, pmt.intern(key), value, pmt.intern("radio")))
    for key, value in values.items()
]

source = blocks.vector_source_c(np.fromfile(path, np.complex64), True, item_samples, tags)
throttle = blocks.throttle(gr.sizeof_gr_complex * item_samples, 2e6 / item_samples, True)
common = gr.sizeof_gr_complex, item_samples, address, 100, tagging == "tags", -1
sink = zeromq.pub_sink(*common, "iq") if kind == "pub" else zeromq.push_sink(*common)
graph = gr.top_block()
graph.connect(source, throttle, sink)
graph.run()
