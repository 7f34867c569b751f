def test_json_answers_may_load_nothing_and_pages_keep_their_policy(agent, client):
    answer = agent.post({})
    assert answer["Content-Security-Policy"] == "default-src 'none'; frame-ancestors 'none'"
    assert "script-src 'self'" in client.get("/login/")["Content-Security-Policy"]
