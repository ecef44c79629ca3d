"""Teaches schemathesis the API's text bodies, and notes the statuses that each route gave."""

import schemathesis

for media_type in ("application/sdp", "application/trickle-ice-sdpfrag"):
    schemathesis.serializer.alias(media_type, "text/plain")

statuses = open("statuses.txt", "a", buffering=1)


@schemathesis.hook
def after_call(
    context: schemathesis.HookContext, case: schemathesis.Case, response: schemathesis.Response
) -> None:
    print(case.method.upper(), case.path, response.status_code, file=statuses)
