"""Real video files whose frames show their own index."""

import struct
from fractions import Fraction

import av
import numpy as np

BITS = 16
WIDTH, HEIGHT = 128, 48


def painted(index):
    """The index in binary, as white and black bars."""
    bars = np.repeat([255 * (index >> bit & 1) for bit in range(BITS)], WIDTH // BITS)
    return np.broadcast_to(bars[None, :, None], (HEIGHT, WIDTH, 3)).astype(np.uint8)


def indices(clip):
    bars = clip.frames.reshape(len(clip.frames), HEIGHT, BITS, -1).mean(axis=(1, 3)) > 127
    return (bars @ (1 << np.arange(BITS))).tolist()


def write(path, frames, codec="libx264", fps=25, times=None, pixels="yuv420p", **more):
    """`frames` is a count or arrays. `prepare(stream)` may tag it."""
    frames = [painted(index) for index in range(frames)] if isinstance(frames, int) else frames
    options = {"x265-params": "log-level=none:keyint=12"} if codec == "libx265" else {}
    with av.open(path, "w", options=more.get("muxer")) as container:
        stream = container.add_stream(codec, rate=fps, options=options | more.get("options", {}))
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt, stream.gop_size, stream.thread_count = pixels, more.get("gop", 12), 1
        if times:
            stream.codec_context.time_base = Fraction(1, 1000)
        more.get("prepare", lambda stream: None)(stream)
        for index, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")
            frame = frame.reformat(format=pixels, **more.get("convert", {}))
            if times:
                frame.pts, frame.time_base = round(1000 * times[index]), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def trim(path, start, seconds):
    """Cut an MP4 as players do it losslessly: its edit list then plays just that span."""
    data = bytearray(path.read_bytes())
    movie, track, media, edits = (data.rindex(x) for x in (b"mvhd", b"tkhd", b"mdhd", b"elst"))
    length = round(seconds * struct.unpack_from(">I", data, movie + 16)[0])
    (rate,), (delay,) = (struct.unpack_from(">I", data, at + 16) for at in (media, edits))
    struct.pack_into(">II", data, edits + 12, length, delay + round(start * rate))
    for at in movie + 20, track + 24:
        struct.pack_into(">I", data, at, length)
    path.write_bytes(data)
    return path


def without_display_times(source, path):
    """Copy a video as a muxer does that knows nothing of B-frames."""
    with av.open(source) as sound, av.open(path, "w") as container:
        stream = container.add_stream_from_template(sound.streams.video[0])
        for number, packet in enumerate(x for x in sound.demux() if x.size):
            packet.pts = packet.dts = round(number / 25 / packet.time_base)
            packet.stream = stream
            container.mux(packet)
    return path
