import pytest
from django.db import transaction
from django.forms import model_to_dict
from django.utils.timezone import now

from outreach.inbox import threads
from outreach.inbox.models import Kind, Message, Thread
from outreach.inbox.thread_sent_mail import file_sent_mail, thread_send
from outreach.outbox.models import UNFILED, Send


def stored():
    messages = Message.objects.order_by("key")
    return [
        [model_to_dict(row) for row in Thread.objects.order_by("pk")],
        [model_to_dict(row, exclude=["id"]) for row in messages],
    ]


@pytest.fixture
def followed_up(desk):
    """Twelve threads, each with a follow-up that has been sent and not yet filed."""
    desk.start(12)
    assert len(desk.run()) == 12
    file_sent_mail(now())
    assert len(desk.run(days=7)) == 12


@pytest.mark.parametrize("answer", [None, Kind.AUTO_REPLY, Kind.REPLY])
def test_follow_ups_filed_in_bulk_are_stored_as_one_by_one(followed_up, answer):
    if answer:
        thread = Thread.objects.earliest("pk")
        place = {"workspace": thread.workspace, "mailbox": thread.mailbox, "thread": thread}
        threads.add_message(Message(**place, key="answer", kind=answer, at=thread.created_at))
    with transaction.atomic():
        for send in Send.objects.filter(UNFILED):
            thread_send(send, now())
        one_by_one = stored()
        transaction.set_rollback(True)
    assert stored() != one_by_one
    file_sent_mail(now())
    assert stored() == one_by_one
    assert not Send.objects.filter(UNFILED).exists()


def test_filing_follow_ups_takes_fewer_queries_than_there_are_mails(
    followed_up, django_assert_max_num_queries
):
    with django_assert_max_num_queries(11):
        file_sent_mail(now())


def test_a_follow_up_joins_a_first_mail_that_is_filed_in_the_same_batch(desk):
    desk.start(2)
    desk.run()
    desk.run(days=7)
    file_sent_mail(now())
    assert [thread.messages.count() for thread in Thread.objects.all()] == [2, 2]
