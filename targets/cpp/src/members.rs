//! Ports and actions: the types by which reactions know them, and what the runtime is told of them.

use std::collections::{BTreeMap, BTreeSet};

use lfc_model::{ChildClass, Direction, Item, Member, Port, Reference};
use lfc_program::Encoding;
use lfc_target_c::{Code, LINK_MARK, NATIVE_MARK, mask_file, quote};

use crate::class::{Unit, type_of};
use crate::types::dimensions;

/// The ports of one child that a reaction names. It sees no others, and can set only its effects.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ChildPorts {
    pub child: usize,
    /// By position among the class's members, whether each is an effect.
    members: BTreeMap<usize, bool>,
}

fn uses(member: &Member, encoding: Encoding) -> bool {
    [&member.encodes, &member.decodes, &member.stores].iter().any(|it| it.contains(&encoding))
}

/// Whether its bytes may leave the process as they lie.
fn is_sent_as_bytes(member: &Member) -> bool {
    let is_void = |ty: &lfc_model::Type| matches!(&ty.kind, lfc_model::TypeKind::Native(it) if it.base == "void");
    let sends = [&member.encodes, &member.stores].iter().any(|it| it.contains(&Encoding::Native));
    sends && member.ty.as_ref().is_some_and(|ty| !is_void(ty))
}

impl<'a> Unit<'a> {
    fn port(self, member: usize) -> Option<&'a Port> {
        match self.class.members[member].item {
            Item::Port(port) => Some(&self.reactor.ports[port]),
            Item::ChildPort { child, port } => {
                Some(&self.program.view.child_ports(self.class, child)[port])
            }
            _ => None,
        }
    }

    /// Of its values, as any namespace can spell it.
    pub(crate) fn member_type(self, member: usize) -> String {
        let Member { item, ty, .. } = &self.class.members[member];
        let (namespace, name) = match *item {
            Item::Action(action) => (self.namespace, &self.reactor.actions[action].name),
            Item::ChildPort { child, port } => match self.class.children[child] {
                ChildClass::Local(id) => {
                    let child = self.program.unit(id);
                    (child.namespace, &child.reactor.ports[port].name)
                }
                ChildClass::Foreign { .. } => return self.spell(ty.as_ref()),
            },
            _ => (self.namespace, &self.reactor.ports[member].name),
        };
        format!("{namespace}::{}", type_of(name))
    }

    /// The class of one of its slots.
    fn channel_type(self, member: usize) -> String {
        let template = match (self.port(member), self.class.members[member].item) {
            (Some(Port { direction: Direction::Input, .. }), _) => "Input",
            (Some(_), _) => "Output",
            (_, Item::Action(action)) if self.reactor.actions[action].physical => "PhysicalAction",
            _ => "LogicalAction",
        };
        let ty = self.member_type(member);
        format!(
            "reactor::{template}<{}>",
            ty.strip_prefix(&format!("{}::", self.namespace)).unwrap_or(&ty)
        )
    }

    fn is_multiport(self, member: usize) -> bool {
        self.port(member).is_some_and(|port| port.width.is_some())
    }

    /// The reference by which a reaction knows it.
    pub(crate) fn reference_type(self, member: usize, is_effect: bool) -> String {
        let (qualifier, channel) =
            (if is_effect { "" } else { "const " }, self.channel_type(member));
        match self.is_multiport(member) {
            true => format!("{qualifier}reactor::Multiport<{channel}>&"),
            false => format!("{qualifier}{channel}&"),
        }
    }

    fn found(self, member: usize) -> String {
        let method = if self.is_multiport(member) { "multiport" } else { "single" };
        format!("lf_finder.{method}<{}>({member})", self.channel_type(member))
    }

    /// One for each child that the references name.
    pub(crate) fn child_ports(self, read: &[&Reference], effects: &[Reference]) -> Vec<ChildPorts> {
        let mut children: BTreeMap<usize, BTreeMap<usize, bool>> = BTreeMap::new();
        let all =
            read.iter().map(|it| (it.item, false)).chain(effects.iter().map(|it| (it.item, true)));
        for (item, is_effect) in all {
            if let (Item::ChildPort { child, .. }, Some(member)) = (item, self.class.member(item)) {
                children.entry(child).or_default().insert(member, is_effect);
            }
        }
        children.into_iter().map(|(child, members)| ChildPorts { child, members }).collect()
    }

    fn all_child_ports(self) -> BTreeSet<ChildPorts> {
        self.functions().iter().flat_map(|it| self.child_ports(&it.read, it.effects)).collect()
    }

    /// Of its field in `lf_Instance`. With `_t`, of the struct for one reactor.
    pub(crate) fn ports_name(self, ports: &ChildPorts) -> String {
        let part = |(member, is_effect): (&usize, &bool)| {
            format!("_{}{member}", if *is_effect { "w" } else { "r" })
        };
        let members: String = ports.members.iter().map(part).collect();
        format!("lf_child_{}{members}", self.reactor.children[ports.child].name)
    }

    pub(crate) fn ports_type(self, ports: &ChildPorts) -> String {
        let name = self.ports_name(ports);
        match self.reactor.children[ports.child].width {
            Some(_) => format!("lf_support::Row<{name}_t>&"),
            None => format!("{name}_t&"),
        }
    }

    pub(crate) fn port_name(self, member: usize) -> &'a str {
        &self.port(member).expect("it is a port").name.text
    }

    pub(crate) fn declare_child_ports(self, code: &mut Code) {
        for ports in self.all_child_ports() {
            code.block(format!("\nstruct {}_t {{", self.ports_name(&ports)), "};", |code| {
                code.line("lf_support::Finder lf_finder;");
                for (&member, &is_effect) in &ports.members {
                    let (ty, name) =
                        (self.reference_type(member, is_effect), self.port_name(member));
                    code.line(format!("{ty} {name} = {};", self.found(member)));
                }
            });
        }
    }

    /// What the runtime has for a `self`. Only a reaction that names a port is given it.
    pub(crate) fn define_instance(self, code: &mut Code) {
        code.block("\nstruct lf_Instance {", "};", |code| {
            code.line("lf_Self lf_self;");
            let watches = self.program.watches_channels;
            code.line(format!("lf_support::Finder lf_finder{{lf_self.lf_instance, {watches}}};"));
            for member in 0..self.reactor.ports.len() + self.reactor.actions.len() {
                let ty = self.reference_type(member, true);
                code.line(format!("{ty} lf_member_{member} = {};", self.found(member)));
            }
            for ports in self.all_child_ports() {
                let (name, child) = (self.ports_name(&ports), ports.child);
                let found = match self.reactor.children[child].width {
                    Some(_) => format!("lf_finder.bank<{name}_t>({child})"),
                    None => format!("lf_support::make_for_run<{name}_t>(lf_finder)"),
                };
                code.line(format!("{} {name} = {found};", self.ports_type(&ports)));
            }
            self.define_triggers(code);
        });
    }

    /// Returns the name of their array.
    pub(crate) fn describe_members(self, code: &mut Code) -> &'static str {
        if self.class.members.is_empty() {
            return "nullptr";
        }
        code.block("static const lf_support::TypeInfo lf_infos[] = {", "};", |code| {
            for (index, member) in self.class.members.iter().enumerate() {
                let mask = match is_sent_as_bytes(member) {
                    true => quote(&mask_file(self.program.view, self.id.index(), index)),
                    false => "nullptr".into(),
                };
                let portable = member.ty.as_ref().and_then(|ty| ty.portable.as_ref());
                code.line(format!("{{{}, {mask}}},", dimensions(portable)));
            }
        });
        code.block("static const lfrt_type lf_types[] = {", "};", |code| {
            for (index, member) in self.class.members.iter().enumerate() {
                // A viewer may ask for any portable value.
                let is_portable = member.ty.as_ref().is_some_and(|ty| ty.portable.is_some());
                let used = [
                    (is_portable, "lf_support::portable"),
                    (uses(member, Encoding::Native), "lf_support::native"),
                    (uses(member, Encoding::Proto), "lf_support::proto"),
                ];
                let used: Vec<_> = used.iter().filter(|it| it.0).map(|it| it.1).collect();
                let used = if used.is_empty() { "0".into() } else { used.join(" | ") };
                let ty = self.member_type(index);
                code.line(format!(
                    "lf_support::describe_member<{ty}, {used}>(&lf_infos[{index}]),"
                ));
            }
        });
        "lf_types"
    }

    /// Outside the namespace, where the build looks for the types that it inspects.
    pub(crate) fn mark_members(self, code: &mut Code) {
        for (index, member) in self.class.members.iter().enumerate() {
            let (ty, place) = (self.member_type(index), format!("{}_{index}", self.id.index()));
            if !member.links.is_empty() {
                code.line(format!("__attribute__((used)) {ty}* {LINK_MARK}{place};"));
            }
            if !is_sent_as_bytes(member) {
                continue;
            }
            code.line(format!(
                "__attribute__((used)) lf_support::AsBytes<{ty}>* {NATIVE_MARK}{place};"
            ));
            let crossing =
                member.links.iter().find(|it| it.sends && it.encoding == Some(Encoding::Native));
            if let Some(end) = crossing {
                let message = quote(
                    "this connection leaves its federate, so its type must be portable, or trivially copyable",
                );
                code.at(
                    end.span,
                    format!("static_assert(std::is_trivially_copyable_v<{ty}>, {message});"),
                );
            }
        }
    }
}
