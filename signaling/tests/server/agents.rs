//! Agents in storage, on SQLite and then on Postgres.

use deskside_protocol::AgentId;
use deskside_protocol::agents::{BrowserOptions, MAX_AGENTS};
use deskside_protocol::api::Person;
use deskside_signaling::storage::*;
use sqlx::{Row, query};

use crate::storage::{Db, at, first, on_both};

fn act(home: Home, agent: AgentId) -> AgentAct {
    AgentAct { org: home.org, agent, by: Person { id: home.owner, name: "Ada".into() }, at: at(1) }
}

fn tokens(name: &str) -> AgentTokens {
    AgentTokens { api: TokenHash::of(name), cdp: TokenHash::of(&format!("{name}-cdp")) }
}

#[tokio::test]
async fn each_change_to_an_agent_is_kept_and_audited_once() {
    on_both(async |Db { store, home, raw }| {
        let (act, plain) = (act(home, AgentId::generate()), BrowserOptions::default());
        let edit = async |edits| store.edit_agent(&act, edits).await.unwrap();
        let works = async |name| store.token(&TokenHash::of(name), at(2)).await.unwrap().is_some();
        store.create_agent(&act, "Fin", None, &plain, Default::default(), tokens("old")).await.unwrap().unwrap();
        assert!(store.configured_agents(home.node, None).await.unwrap().is_empty());

        let options = BrowserOptions { locale: Some("de".into()), width: Some(800), ..plain };
        let edits = vec![
            AgentEdit::Rename("Ops".into()),
            AgentEdit::Pin(Some(home.node)),
            AgentEdit::Configure(options.clone()),
            AgentEdit::Pause(true),
        ];
        edit(edits.clone()).await.unwrap();
        edit(edits.clone()).await.unwrap();
        let agent = store.agent(home.org, act.agent).await.unwrap().unwrap();
        assert_eq!((&*agent.name, agent.node_id, agent.paused), ("Ops", Some(home.node), true));
        assert_eq!(agent.browser, options);
        assert_eq!(store.configured_agents(home.node, None).await.unwrap(), [agent]);
        assert!(store.configured_agents(home.node, Some(home.agent)).await.unwrap().is_empty());

        edit(vec![AgentEdit::Pause(false), AgentEdit::Pin(None)]).await.unwrap();
        edit(vec![AgentEdit::ReplaceTokens(tokens("new"))]).await.unwrap();
        assert!(!works("old").await && !works("old-cdp").await && works("new").await);
        edit(vec![AgentEdit::Archive]).await.unwrap();
        assert!(!works("new").await && !works("new-cdp").await);
        assert_eq!(edit(edits).await, Err(AgentRefusal::Archived));
        assert_eq!(store.agent(home.org, act.agent).await.unwrap(), None);
        for (archived, id) in [(true, act.agent), (false, home.agent)] {
            let listed = store.list_agents(home.org, archived, first(9)).await.unwrap().items;
            assert_eq!(Vec::from_iter(listed.iter().map(|agent| agent.id)), [id]);
        }
        edit(vec![AgentEdit::Restore]).await.unwrap();
        assert!(!store.agent(home.org, act.agent).await.unwrap().unwrap().paused);

        let rows = query("SELECT kind FROM audit WHERE kind LIKE 'agent.%' ORDER BY seq");
        let rows = rows.fetch_all(&raw).await.unwrap();
        let kinds = Vec::from_iter(rows.iter().map(|row| row.get::<String, _>(0))).join(" ");
        assert_eq!(
            kinds.replace("agent.", ""),
            "created renamed pinned configured paused resumed pinned tokens-replaced archived restored"
        );
    })
    .await;
}

#[tokio::test]
async fn a_full_organization_can_neither_add_nor_restore_an_agent() {
    on_both(async |Db { store, home, raw }| {
        let own = act(home, home.agent);
        store.edit_agent(&own, vec![AgentEdit::Archive]).await.unwrap().unwrap();
        let mut filling = raw.begin().await.unwrap();
        for _ in 0..MAX_AGENTS {
            query("INSERT INTO agents (id, organization_id, name, created_at) VALUES ($1, $2, 'a', 0)")
                .bind(AgentId::generate().to_string())
                .bind(home.org.to_string())
                .execute(&mut *filling)
                .await
                .unwrap();
        }
        filling.commit().await.unwrap();
        let (new, plain) = (act(home, AgentId::generate()), BrowserOptions::default());
        let added = store.create_agent(&new, "Fin", None, &plain, Default::default(), tokens("a")).await.unwrap();
        let restored = store.edit_agent(&own, vec![AgentEdit::Restore]).await.unwrap();
        assert_eq!([added, restored], [Err(AgentRefusal::Full); 2]);
    })
    .await;
}
