import pytest

from outreach.mail.classification.kinds import Kind
from tests.support.received import FOOTER, read

REQUESTS = """
Unsubscribe
STOP
No thanks. Unsubscribe.
Please remove.
Please remove me from your list.
no remove me
Not interested please take me off your mailing list
I'm not interested, so stop emailing me.
Why don't you unsubscribe me?
Do not contact me again.
Don\u2019t email me.
Please do not send me any more emails.
I no longer wish to receive these emails.
I don't want to receive any further messages from you.
I would like to be removed from this list.
Delete my personal data under GDPR.
Could you take my address off your list? Thanks
Please remove buyer@example.org from your mailing list.
Remove me and never call again.
Remove me before I report you.
Please stop sending these.
If you want to keep your reputation, remove me from your list.
I received this in error, please remove me.
No more emails please.
I never signed up for this. How do I unsubscribe?
Bitte abmelden.
Bitte nehmen Sie mich aus Ihrem Verteiler.
Bitte tragen Sie mich aus.
Bitte aus dem Verteiler nehmen.
Ich möchte keine weiteren E-Mails erhalten.
Bitte löschen Sie meine Daten.
Kontaktieren Sie mich nicht mehr.
Bitte schicken Sie mir keine E-Mails mehr.
Merci de me désinscrire.
Veuillez me retirer de votre liste de diffusion.
Ne m'écrivez plus.
Merci de ne plus me contacter.
Je ne souhaite plus recevoir vos messages.
Por favor, denme de baja.
Quiero darme de baja de esta lista.
No me interesa, elimínenme de su lista.
No me envíen más correos.
Dejen de enviarme correos.
Por favor, remova-me da sua lista.
Por favor remova meu e-mail da lista.
Não quero mais receber esses e-mails.
Parem de me enviar mensagens.
Quero me descadastrar.
Cancellatemi dalla vostra lista.
Vi prego di rimuovermi dalla mailing list.
Non contattatemi più.
Non desidero ricevere altre email.
Graag afmelden.
Verwijder mij van uw mailinglijst.
Ik wil geen e-mails meer ontvangen.
Wilt u mij uitschrijven?
Haal me van de lijst.
Ik wil me graag afmelden voor deze mails.
I'm on vacation. Remove me from your list.
Please don't contact me anymore
Never write to me again
Do not contact.
Kindly remove my email address from your database
Please remove my email from your list
Take me off.
I'd like to opt out.
Opt out
I do not want these emails
Don't send me anything else
Please do not send me any emails
Stop it.
Just stop.
Please stop contacting us.
Remove from list
Please remove from your mailing list
unsubscribe please!!!
Please cancel my subscription
I don't want to hear from you again
No further contact, please.
Lose my address
This is spam. Stop emailing me.
Please do not follow up again.
Stop following up.
Please can you remove me
Could you please unsubscribe this account
I withdraw my consent.
Please make sure I get no more emails from you.
Bitte keine E-Mails mehr.
Bitte keine Werbung!
Entfernen Sie mich bitte aus Ihrer Liste
Bitte entfernen Sie meine E-Mail-Adresse aus Ihrem Verteiler.
Ich möchte mich abmelden.
Ich möchte den Newsletter abbestellen.
Ich möchte nicht mehr kontaktiert werden.
Hören Sie auf, mir zu schreiben.
Bitte schreiben Sie mir nicht mehr.
Bitte unterlassen Sie weitere Kontaktaufnahmen.
Bitte sehen Sie von weiteren E-Mails ab.
Ich bitte um Löschung meiner Daten.
Désabonnez-moi
Je souhaite me désabonner.
Retirez-moi de votre liste.
Merci de supprimer mon adresse de votre base.
Arrêtez de m'envoyer des mails.
Ne me contactez plus.
Ne m'envoyez plus de messages.
Je ne veux plus de vos mails.
Je souhaite être retiré de votre liste.
Baja
Dame de baja
Por favor, bórrame de tu lista.
Sáquenme de su lista
No quiero recibir más correos.
No me escribas más
No me contacten más
Deja de escribirme
Quiero cancelar mi suscripción
Eliminen mi correo de su base de datos
Por favor, dar de baja este correo.
No deseo recibir correos.
Me tire da lista
Não me envie mais e-mails
Não quero receber mais emails
Favor me remover da lista
Cancelar inscrição
Por favor, retirem o meu endereço da vossa lista
Descadastre meu email
Cancellami
Rimuovetemi dalla lista
Non scrivetemi più
Non voglio più ricevere email
Smettete di scrivermi
Vorrei disiscrivermi
Chiedo la cancellazione dei miei dati
Non inviatemi altre email
Vi prego di non contattarmi più
Uitschrijven aub
Schrijf mij uit
Meld mij af
Stop met mailen
Graag verwijderen uit uw bestand
Mail mij niet meer
Ik wil geen mails meer van jullie
Ik wil niet meer benaderd worden
Gelieve mij te verwijderen uit uw lijst
Neem geen contact meer met mij op
"""
ANSWERS = """
Not interested.
Please don't remove me from your list!
Do not unsubscribe me, I like these.
No need to take me off the list.
I didn't mean to unsubscribe.
I don't want to unsubscribe, just busy.
I'm not asking you to remove me.
How do I unsubscribe a user from alerts in your app?
If a customer says "remove me", does your tool handle it?
When someone writes stop emailing me, what does the system do?
Our customers keep telling us to stop emailing them.
I accidentally clicked unsubscribe, please add me back.
Please remove me from the invite and add my colleague.
Don't email me, call me.
Don't contact me before June.
Do not contact me on this address, use my work one.
Don't email me at this address, write to x@example.com instead.
Please remove my old address from your records and use this one.
Remove me as the contact and put Dana instead.
Can you delete my data after the trial if we don't continue?
Will you delete our data if we cancel?
Can I cancel my subscription at any time?
How do I cancel my subscription if it doesn't work out?
If I sign up, can I opt out later?
I'd like to opt out of the annual plan and go monthly.
We want to unsubscribe from our current provider.
No more emails needed, see you Tuesday.
No further contact needed before the meeting.
Stop sending me PDFs, just give me the price.
Stop sending me brochures and give me a demo!
You can drop me a line next week.
Drop me an email in May.
Drop me details on pricing.
Drop us some times.
Take me off speaker next time, haha.
Can you take us off the waiting list and start onboarding?
Don't leave me alone with this decision, send references.
I never said stop contacting me.
I would hate for you to remove me from the list.
Before you remove me from your list: yes, I'm interested.
Why would you remove me? I'm interested.
Please do not, under any circumstances, remove me.
Our lawyers sent a cease and desist to our last vendor, so we need a new one.
We don't want more emails in our support inbox, can your chatbot help?
Bitte nicht aus dem Verteiler nehmen!
Kann ich mich später jederzeit abmelden?
Ich muss mich leider vom Webinar abmelden.
Keine weiteren Mails nötig, wir sehen uns Dienstag.
Bitte schreiben Sie mir nicht mehr an diese Adresse, sondern an x@example.com.
Ne me retirez pas de la liste.
Puis-je me désabonner à tout moment si je souscris ?
Je vais me désabonner de notre outil actuel.
Inutile de me désinscrire.
No me borres de la lista.
¿Puedo darme de baja en cualquier momento si contrato?
Estoy de baja hasta marzo, hablamos luego.
No me escribas más hasta enero.
No dejes de escribirme.
Não pare de enviar novidades.
Posso cancelar minha inscrição quando quiser?
Non smettete di scrivermi.
Posso disiscrivermi in qualsiasi momento dal piano?
Non c'è bisogno di cancellarmi.
Kan ik me later altijd afmelden?
Ik moet me afmelden voor het webinar.
Niet stoppen met mailen hoor!
Don't stop emailing me.
Please remove me from cc, my colleague takes over.
Take me off this thread and talk to purchasing.
Don't contact me until April.
Drop me a line next week.
Drop me an email with prices.
Can you get me out of the current contract?
Does your product add an unsubscribe link?
How do I unsubscribe users through your API?
Can your tool stop spam?
We want to stop sending emails by hand, so yes.
Stop by our booth on Tuesday.
I can't stop thinking about your offer.
Would you remove the setup fee?
Don't hesitate to contact me.
Don't email me here, use office@example.org instead.
If you are not the intended recipient, please delete this email.
If you no longer wish to receive emails from us, please unsubscribe.
Bitte nehmen Sie mich nicht aus dem Verteiler.
Bitte mich nicht abmelden.
Ich habe keine weiteren Fragen.
Ne me désinscrivez pas.
Merci de ne pas me retirer de la liste.
Ne me retirez pas de votre liste.
No me den de baja, por favor.
No quiero darme de baja.
Não me remova da lista.
Non cancellatemi dalla lista.
Verwijder mij niet van de lijst.
Ik moet me afmelden voor de meeting.
Please delete my previous email, wrong attachment.
Remove my name from the contract and add our CEO.
Take me off mute next time :)
We stopped using that tool.
I don't want to miss your emails.
I don't want more emails to get lost, so use this address.
Don't send me the contract yet.
I can't get off work Friday.
Thanks, no more questions.
Please stop by anytime.
Our customers keep asking to unsubscribe, can you help?
We need to opt out of the auto renewal.
La oferta es muy baja.
Estoy de baja por maternidad, escríbeme en mayo.
No me importa que me escribas más adelante.
No me escribas más tarde de las seis.
Je ne peux pas me désinscrire du webinar, peu importe.
Ich melde mich nächste Woche bei Ihnen.
Ich melde mich ab Montag wieder.
Melden Sie sich gerne ab Januar.
Wir können uns von Ihrem Angebot etwas nehmen.
Ik meld me volgende week.
Kun je me van het station halen?
Não quero perder, me mande mais detalhes.
Non mi dispiace, mandami più dettagli.
"""


@pytest.mark.parametrize("body", REQUESTS.strip().splitlines())
def test_a_request_to_stop_is_an_opt_out(body):
    reading = read(body)
    assert (reading.kind, reading.recipient) == (Kind.OPT_OUT, "buyer@example.org")


@pytest.mark.parametrize("body", ANSWERS.strip().splitlines())
def test_similar_words_with_another_meaning_are_a_reply(body):
    assert read(body).kind is Kind.REPLY


@pytest.mark.parametrize(
    "history",
    [
        "On 3 March 2026, sales@example.com wrote:\n> Say remove me to hear no more.",
        "From: sales@example.com\nSent: Tuesday\n\nSay remove me to hear no more.",
        FOOTER,
        "Buyer\nSample Company\nUnsubscribe",
    ],
)
def test_our_own_words_and_footers_are_no_request(history):
    assert read(f"Yes, let's talk.\n\n{history}").kind is Kind.REPLY


@pytest.mark.parametrize(
    "body",
    ["Hello,\n\nplease take\nme off your list\nBuyer", f"Hi\n\nUnsubscribe\n\n{FOOTER}"],
)
def test_a_request_is_found_across_line_breaks(body):
    assert read(body).kind is Kind.OPT_OUT


@pytest.mark.parametrize(
    "subject", ["unsubscribe", "Unsubscribe 4f9c2e", "Re: unsubscribe", "Remove me - Re: Hello"]
)
def test_the_subject_alone_can_ask(subject):
    assert read("", subject=subject).kind is Kind.OPT_OUT


def test_an_unsubscribe_button_counts_although_its_mail_is_automatic():
    assert read("", subject="unsubscribe", Auto_Submitted="auto-replied").kind is Kind.OPT_OUT


@pytest.mark.parametrize("subject", ["Re: Stop emailing by hand", "Stop emailing by hand"])
def test_our_own_subject_is_no_request(subject):
    reading = read("Tell me more.", subject=subject, In_Reply_To="<sent-1@example.com>")
    assert reading.kind is Kind.REPLY


def test_an_automatic_answer_is_no_request():
    reading = read("I am away. Do not email me.", subject="Automatic reply: Hello")
    assert reading.kind is Kind.AUTO_REPLY
