"""A WHIP publisher or a WHEP player on aiortc: `publish URL COLOURS` or `play URL`.

The token is in TOKEN. A player prints the colour of each quarter of each frame, as a JSON line.
Either leaves when its input closes, and prints the status of its DELETE.
"""

import asyncio
import json
import os
import sys
from urllib.parse import urljoin
from urllib.request import ProxyHandler, Request, build_opener

from aiortc import (
    MediaStreamTrack,
    RTCConfiguration,
    RTCPeerConnection,
    RTCSessionDescription,
    VideoStreamTrack,
)
from av import VideoFrame

WIDTH, HEIGHT = 320, 180


class Card(VideoStreamTrack):
    """Four colours, with noise between them so that a frame takes several packets."""

    def __init__(self, colours: list[list[int]]) -> None:
        super().__init__()
        halves = [bytes(colour) * (WIDTH // 2) for colour in colours]
        rows = (HEIGHT - 20) // 2
        self.top, self.bottom = (halves[0] + halves[1]) * rows, (halves[2] + halves[3]) * rows

    async def recv(self) -> VideoFrame:
        frame = VideoFrame(WIDTH, HEIGHT, "rgb24")
        frame.planes[0].update(self.top + os.urandom(WIDTH * 3 * 20) + self.bottom)
        frame.pts, frame.time_base = await self.next_timestamp()
        return frame


async def report(track: MediaStreamTrack) -> None:
    while True:
        frame = (await track.recv()).reformat(format="rgb24")
        pixels, stride = bytes(frame.planes[0]), frame.planes[0].line_size
        rows, columns = ((side // 8, side * 7 // 8) for side in (frame.height, frame.width))
        places = [y * stride + x * 3 for y in rows for x in columns]
        print(json.dumps([list(pixels[at : at + 3]) for at in places]), flush=True)


async def main(role: str, url: str, colours: str = "[]") -> None:
    # With no list, aiortc would ask a public STUN server.
    peer = RTCPeerConnection(RTCConfiguration(iceServers=[]))
    if role == "publish":
        peer.addTransceiver(Card(json.loads(colours)), "sendonly")
    else:
        peer.addTransceiver("video", "recvonly")
        peer.on("track", report)
    await peer.setLocalDescription(await peer.createOffer())

    http = build_opener(ProxyHandler({}))
    headers = {"Authorization": f"Bearer {os.environ['TOKEN']}", "Content-Type": "application/sdp"}
    created = http.open(Request(url, peer.localDescription.sdp.encode(), headers))
    await peer.setRemoteDescription(RTCSessionDescription(created.read().decode(), "answer"))
    await asyncio.to_thread(sys.stdin.read)
    place = urljoin(url, created.headers["Location"])
    print("left", http.open(Request(place, headers=headers, method="DELETE")).status, flush=True)
    # Closing the peer would end the track under `report`.
    os._exit(0)


asyncio.run(main(*sys.argv[1:]))
