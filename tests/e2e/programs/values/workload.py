"""Gives an interpreter and the C library varied work, the same on every run."""

import fnmatch
import io
import json
import locale
import math
import os
import pickle
import pwd
import re
import socket
import struct
import time

words = re.findall(r"\w+", (os.__doc__ or "") * 3)
counts = {word: words.count(word) for word in sorted(set(words), key=str.lower)}
text = json.dumps(counts, indent=1) + f"{math.pi ** 20:.7e} {10 ** 60 // 7 ** 20:,}"
pickle.loads(pickle.dumps([counts, {1.5, b"bytes"}, struct.pack("<qd", -3, 0.1)]))
io.StringIO(text).readlines()
sum(x * x for x in map(float, "1.25 2e-3 77".split()))
fnmatch.filter(os.listdir("/usr/include"), "s*.h")
os.path.realpath("/usr/lib/../include")
os.environ["TZ"] = "EST5EDT,M3.2.0,M11.1.0"
time.tzset()
time.strftime("%c %Z %j", time.localtime(time.mktime((2020, 7, 1, 12, 0, 0, 0, 0, -1))))
locale.setlocale(locale.LC_ALL, "C.UTF-8")
locale.strxfrm("sort me")
pwd.getpwuid(0)
socket.inet_ntop(socket.AF_INET6, socket.inet_pton(socket.AF_INET6, "2001:db8::1"))
try:
    open("/no/such/file")
except OSError as error:
    str(error)
