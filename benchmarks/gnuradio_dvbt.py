"""Write one superframe of DVB-T from GNU Radio's transmitter, a look-alike that others wrote.

/usr/bin/python3 benchmarks/gnuradio_dvbt.py OUT.cf32

It needs the Python that has GNU Radio. The signal is 2K, 16-QAM, rate 1/2, guard 1/8, in an 8 MHz
channel at 64/7 MS/s. `detection_false_alarms.py --dvbt OUT.cf32` loops it.
"""

import random
import sys

from gnuradio import blocks, digital, dtv, gr

SIZE, GUARD, CARRIERS, SYMBOLS = 2048, 256, 1512, 4 * 68


def main(path: str) -> None:
    rng = random.Random(0)
    stream = [byte for _ in range(4096) for byte in (0x47, *rng.randbytes(187))]
    qam, rate, mode = dtv.MOD_16QAM, dtv.C1_2, dtv.T2k
    graph = gr.top_block()
    graph.connect(
        blocks.vector_source_b(stream, repeat=True),
        dtv.dvbt_energy_dispersal(1),
        dtv.dvbt_reed_solomon_enc(2, 8, 0x11D, 255, 239, 8, 51, 8),
        dtv.dvbt_convolutional_interleaver(136, 12, 17),
        dtv.dvbt_inner_coder(1, CARRIERS, qam, dtv.NH, rate),
        dtv.dvbt_bit_inner_interleaver(CARRIERS, qam, dtv.NH, mode),
        dtv.dvbt_symbol_inner_interleaver(CARRIERS, mode, 1),
        dtv.dvbt_map(CARRIERS, qam, dtv.NH, mode, 1),
        dtv.dvbt_reference_signals(
            gr.sizeof_gr_complex, CARRIERS, SIZE, qam, dtv.NH, rate, rate, dtv.GI_1_8, mode, 1, 0
        ),
        digital.ofdm_cyclic_prefixer(SIZE, SIZE + GUARD, 0, ""),
        # The interleavers begin empty, so the first superframe is left out.
        blocks.skiphead(gr.sizeof_gr_complex, SYMBOLS * (SIZE + GUARD)),
        blocks.head(gr.sizeof_gr_complex, SYMBOLS * (SIZE + GUARD)),
        blocks.file_sink(gr.sizeof_gr_complex, path),
    )
    graph.run()


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
