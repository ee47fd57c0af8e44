import pytest

from realtime.features.watching.playlist_rules import has_credentials

HASH = "0123456789abcdef0123456789abcdef"
SECRET = f"""
http://tv.example/live/USER/PASS/123
http://tv.example/iptv/movie/USER/PASS/123.mkv?x=1
http://tv.example/timeshift/USER/PASS/60/2024-01-02:20-00/123.ts
http://tv.example:8080/USER/PASS/123
http://tv.example/play/live.php?mac=00:1A:79:00:00:00&stream=1
https://a.example/api/rooms/r/media/m/link/{HASH[:20]}.{HASH[:22]}/Film
https://a.example/f.mp4?key=abc
https://a.example/f.mp4?X-Amz-Signature=abc
https://a.example/f.mp4?X-Goog-Credential=abc
https://a.example/f.mp4?Policy=abc&Signature=abc&Key-Pair-Id=K
https://a.example/f.mp4?sv=2022&sig=abc
https://a.example/f.mp4?hdnts=exp=1~hmac=abc
https://a.example/f.mp4?__token__=abc
https://a.example/f.mp4?wmsAuthSign=abc
https://a.example/f.mp4?txSecret=abc
https://a.example/f.mp4?auth_key=abc
https://a.example/f.mp4?APIKey=abc
https://a.example/f.mp4?%6Bey=abc
https://a.example/f.mp4?md5={HASH}&expires=1900000000
https://a.example/f.mp4?ex=65d903de&is=65c68ede&hm={HASH}
https://a.example/rest/stream?id=1&u=ann&t=abc&s=def
https://a.example/exp=1900000000~acl=*~hmac=abc/f.mp4
https://a.example/f.mp4;jsessionid=abc
https://a.example/f.mp4#access_token=abc
https://a.example/f.mp4|Authorization=Bearer%20abc
https://a.example/eyJhbGciOiJIUzI1NiJ9.eyJhIjoxfQ.abc/f.m3u8
https://a.example/proxy?url=https%3A%2F%2Fb.example%2Ff.mp4%3Ftoken%3Dabc
https://a.example/proxy?url=https%3A%2F%2Fann%3Aabc%40b.example%2Ff.mp4
""".split()
ORDINARY = f"""
https://www.youtube.com/watch?v=AAAAAAAAAAA&list=PL{HASH}&index=2&t=95s&pp=ygUEdGVzdA%3D%3D&ab_channel=Key
https://youtu.be/AAAAAAAAAAA?si=AbCdEfGhIjKlMnOp
https://www.youtube.com/live/AAAAAAAAAAA?t=95s&feature=share
https://www.youtube.com/@someone/live
https://vimeo.com/channels/staffpicks/123456
https://a.example/live/2024/05/123.mp4
https://a.example/live/news/hd/index.m3u8
https://a.example/series/name/s01/e01.mp4
https://a.example/f.mp4?keyword=a&monkey=b&design=c&author=d&compass=e&key_frame=1
https://a.example/f.mp4?key=&token=
https://a.example/f.mp4?s=1&e=2&id={HASH}
https://a.example/secret/key/token.mp4#t=10
http://192.168.1.2:8000/films/2024/1.mp4
local:123:{HASH}
""".split()


@pytest.mark.parametrize("url", SECRET)
def test_a_signed_or_keyed_link_gets_a_warning(url):
    assert has_credentials(url)


@pytest.mark.parametrize("url", ORDINARY)
def test_an_ordinary_link_gets_none(url):
    assert not has_credentials(url)
