use deskside_protocol::api::Problem;
use deskside_protocol::viewer::FromPage;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::{Rig, Socket, dial, ok, text};

impl Rig {
    /// Gives the new person's token.
    pub async fn add_person(&self, name: &str, role: &str) -> String {
        let body = json!({ "name": name, "role": role });
        text(&ok(self.owner(Method::POST, "people").json(&body)).await["token"]).to_owned()
    }

    pub fn setting(&self, policies: Value) -> RequestBuilder {
        self.bare(Method::PATCH, &format!("nodes/{}", self.keys.node_id)).json(&policies)
    }

    pub async fn set(&self, policies: Value) -> Value {
        ok(self.setting(policies).bearer_auth(&self.keys.owner_token)).await
    }

    /// A route under the agent's own, with no credentials.
    pub fn under_agent(&self, method: Method, path: &str) -> RequestBuilder {
        self.bare(method, &format!("agents/{}/{path}", self.agent))
    }

    pub async fn watch_as(&self, token: &str) -> Socket {
        let opened = ok(self.under_agent(Method::POST, "sessions").bearer_auth(token)).await;
        let (id, ticket) = (text(&opened["id"]), text(&opened["ticket"]));
        dial(&self.ws(&format!("/api/v1/sessions/{id}/socket?ticket={ticket}")), &[]).await.unwrap()
    }

    /// What the agent is told.
    pub async fn control(&self, wait: u32) -> Value {
        let request = self.under_agent(Method::GET, &format!("control?wait={wait}"));
        ok(request.bearer_auth(&self.keys.agent_token)).await
    }

    /// The trail's rows about control, oldest first: kind, person and reason.
    pub async fn control_rows(&self) -> Vec<String> {
        let rows = self.get("audit?limit=1000").await;
        let describe = |row: &Value| {
            let kind = text(&row["kind"]).strip_prefix("control.")?;
            let reason = row["reason"].as_str().unwrap_or_default();
            Some(format!("{kind} {} {reason}", text(&row["actor"]["name"])).trim().to_owned())
        };
        rows["items"].as_array().unwrap().iter().rev().filter_map(describe).collect()
    }
}

impl Socket {
    /// As a page, skips to a view in this mode.
    pub async fn mode(&mut self, mode: &str) -> Value {
        let mut view = self.view_where(|view| view["control"]["mode"]["type"] == mode).await;
        view["control"]["mode"].take()
    }

    pub async fn is_refused(&mut self, message: FromPage) -> Problem {
        self.say(message).await;
        serde_json::from_value(self.expect("problem").await["problem"].take()).unwrap()
    }

    /// As a page, with `node` confirming. Gives the grant.
    pub async fn take(&mut self, node: &mut Socket) -> Value {
        self.say(FromPage::TakeControl).await;
        let grant = node.confirm_grant().await;
        self.mode("yours").await;
        grant
    }

    pub async fn confirm_grant(&mut self) -> Value {
        let grant = self.expect("grant").await["grant"].take();
        self.say(json!({ "type": "granted", "grant": grant })).await;
        grant
    }

    /// As a node. Gives the reason, once the server has noted the release.
    pub async fn confirm_release(&mut self) -> Value {
        let mut release = self.expect("release").await;
        release["type"] = "released".into();
        self.say(&release).await;
        assert_eq!(self.expect("release-noted").await["epoch"], release["epoch"]);
        release["reason"].take()
    }
}
