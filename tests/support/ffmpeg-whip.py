"""Publishes a test card with FFmpeg's WHIP muxer and x264, as PyAV bundles them: `URL COLOURS KEY`.

KEY is a file with a certificate and its key. The token is in TOKEN. It stops when its input closes.
"""

import json
import os
import select
import sys
from itertools import count

import av

WIDTH, HEIGHT, FPS = 320, 180, 10

url, colours, key = sys.argv[1:]
halves = [bytes(colour) * (WIDTH // 2) for colour in json.loads(colours)]
card = b"".join((left + right) * (HEIGHT // 2) for left, right in (halves[:2], halves[2:]))
credentials = {"authorization": os.environ["TOKEN"], "cert_file": key, "key_file": key}
with av.open(url, "w", "whip", options=credentials) as output:
    options = {"tune": "zerolatency", "profile": "high", "g": str(FPS), "x264-params": "aud=1"}
    video = output.add_stream("libx264", FPS, options, width=WIDTH, height=HEIGHT)
    for number in count():
        frame = av.VideoFrame(WIDTH, HEIGHT, "rgb24")
        frame.planes[0].update(card)
        frame.pts = number
        output.mux(video.encode(frame))
        if select.select([sys.stdin], [], [], 1 / FPS)[0]:
            break
