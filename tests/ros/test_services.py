"""Clients and servers, beside nodes of rclpy."""

from isolation import Ros, run_isolated, running

PROGRAM = """target C
import Client, Server from <ros2/Services.lf>
import SetBool_Request, SetBool_Response from <std_srvs/srv/SetBool.srv>
import Trigger_Request, Trigger_Response, Trigger_Request_DEFAULT from <std_srvs/srv/Trigger.srv>
reactor Answer {
  input request: SetBool_Request
  output response: SetBool_Response
  reaction(request) -> response {=
    lf_set(response, ((SetBool_Response){!request->value.data, "ours"}));
  =}
}
reactor Ask {
  input response: Trigger_Response
  input failure: string
  output request: Trigger_Request
  state left: i32 = 3
  reaction(startup, response, failure) -> request {=
    if (response->is_present) lf_print("response %s", response->value.message);
    if (failure->is_present) lf_print("failure %s", failure->value);
    if (self->left-- > 0) lf_set(request, Trigger_Request_DEFAULT);
  =}
}
main reactor {
  server = new Server<SetBool_Request, SetBool_Response>(service="flip")
  answer = new Answer()
  server.request -> answer.request
  answer.response -> server.response after 20 ms
  client = new Client<Trigger_Request, Trigger_Response>(service="theirs", patience = 1 min)
  lonely = new Client<Trigger_Request, Trigger_Response>(service="nobody", patience = 50 ms)
  ask = new[2] Ask()
  ask.request -> client.request, lonely.request
  client.response, lonely.response -> ask.response
  client.failure, lonely.failure -> ask.failure
}"""


def call_both_ways():
    from std_srvs.srv import SetBool, Trigger

    ros, numbers = Ros(), iter("abc")
    with running("build/Main/bin/Main", "--record", "run.rec") as printed:
        ros.until(lambda: printed().count("failure `/nobody` has no server after 50 ms") == 3)
        ros.node.create_service(
            Trigger, "theirs", lambda *_: Trigger.Response(message=next(numbers))
        )
        ros.until(lambda: "response a\nresponse b\nresponse c\n" in printed())
        clients = [ros.node.create_client(SetBool, "flip") for _ in range(2)]
        ros.until(lambda: all(it.service_is_ready() for it in clients))
        asked = [True, False, False, True, True, False]
        calls = [
            clients[at % 2].call_async(SetBool.Request(data=it)) for at, it in enumerate(asked)
        ]
        ros.until(lambda: all(it.done() for it in calls))
        assert [(not it.result().success, it.result().message) for it in calls] == [
            (it, "ours") for it in asked
        ]
    with running("build/Main/bin/Main", "--replay", "run.rec", ROS_DOMAIN_ID="x") as again:
        ros.until(lambda: "response c" in again())


def test_services_work_in_both_directions(folder):
    folder.lfc("build", folder.write("Main.lf", PROGRAM))
    run_isolated(folder, call_both_ways)
