//! Callees in a study: which calls it is inside, and what their stubs return.

use twinstep_ee::{Flow, flow};
use twinstep_pack::__private::Shape;
use twinstep_pack::Value;

use super::NewWords;
use super::taint::Taint;
use super::walk::{Ending, Walk};
use crate::abi::{self, Frame, V0};
use crate::against::running::{Runner, is_own_code};
use crate::cases::draft::{Base, Home};
use crate::cases::lessons::{Origin, Use};
use crate::cases::stage::Stage;
use crate::check::crossing::Crossing;
use crate::memory::{Span, read_number};
use crate::stop::Stop;
use crate::twin::stubs::Stub;

/// A callee that runs longer than this on made-up memory is better stubbed.
const LONGEST_CALLEE: u64 = 100_000;
/// The twin is walked only for its comparisons and its inputs, and shows most of them early.
const LONGEST_TWIN: u64 = 500_000;
/// A stub's results repeat after this many calls.
const MOST_TURNS: u32 = 32;
const DEEPEST: usize = 4096;

/// A function of the game that is running.
pub struct Entered {
    pub function: u32,
    /// Its index among the callees, if it is one that is followed.
    followed: Option<usize>,
    is_compared: bool,
    back: Frame,
    step: u64,
}

impl Walk<'_, '_> {
    pub(super) fn enter_twin(&mut self) {
        let rebuilt = self.stage.hook.rebuilt.as_deref();
        self.runner = rebuilt.map(|rebuilt| Runner::start(rebuilt, self.stage.core));
    }

    /// For a hook whose every call is compared, and whose callees therefore never run: gives the callee
    /// that a jump has led to a stub, or returns from it as was recorded. Returns whether it has returned.
    pub(super) fn answer_any_call(&mut self) -> bool {
        let Stage { core, apart, hook, .. } = &mut *self.stage;
        let (here, back) = (Frame::here(&core.regs), Frame::of_caller(&self.entry));
        if !hook.twin.compares_every_call || here == back {
            return false;
        }
        let branch = core.came_from().wrapping_sub(4);
        let word = read_number(core, branch, 4).unwrap_or(0) as u32;
        let is_outside = here.pc.wrapping_sub(hook.address()) as usize >= hook.code.len();
        let has_linked = matches!(flow(word, branch), Flow::Call(_) | Flow::CallRegister);
        if !(has_linked || is_outside && here.sp == back.sp) {
            return false;
        }
        if let Base::Recorded(_) = self.draft.base {
            let recorded = self.answers.take(&apart.check, Crossing::Call(here.pc));
            abi::set_results(
                &mut core.regs,
                recorded.and_then(|it| it.results).unwrap_or_default(),
            );
            recorded.inspect(|recorded| recorded.load(core, &mut apart.journal));
            core.regs.pc = abi::address_in(&core.regs, abi::RA);
            self.taints.set(V0, Taint::default());
            self.taints.fpr[0] = Taint::default();
            return true;
        }
        if !apart.stubs.covers(here.pc) {
            apart.stubs.set(Stub { address: here.pc, results: vec![0], outputs: Vec::new() });
            self.draft.stubbed.push(here.pc);
            self.student.has_found_more = true;
        }
        false
    }

    /// Takes the end of a jump, or of a stub. Returns the callee that the original has called, if
    /// that call is compared.
    pub(super) fn follow_calls(&mut self, has_jumped: bool) -> Result<Option<usize>, Ending> {
        let (core, apart) = (&mut *self.stage.core, &mut self.stage.apart);
        let Some(calls) = &mut apart.check.side.calls else { return Ok(None) };
        self.runner.iter_mut().for_each(|runner| _ = runner.arrive(core, has_jumped));
        let here = Frame::here(&core.regs);
        while let Some(left) = self.chain.pop_if(|it| it.back == here) {
            if self.runner.is_none() && !apart.stubs.covers(left.function) {
                calls.callees.note_return(left.function);
            }
        }
        let outermost = self.chain.iter().find(|it| it.is_compared);
        if outermost.is_some_and(|it| self.steps - it.step > LONGEST_CALLEE)
            || self.runner.is_some() && self.steps > LONGEST_TWIN
            || self.chain.len() > DEEPEST
        {
            return Err(Ending::Stopped(Stop::Budget { pc: here.pc }));
        }
        let (index, branch) = (calls.callees.find(here.pc), core.came_from().wrapping_sub(4));
        let is_call = || {
            let word = calls.callees.rebuilt.word_at(core, branch);
            matches!(word.map(|word| flow(word, branch)), Some(Flow::Call(_) | Flow::CallRegister))
        };
        if !has_jumped || is_own_code(here.pc) || index.is_none() && !is_call() {
            return Ok(None);
        }
        let index = index.filter(|_| outermost.is_none());
        let followed = index.filter(|&it| calls.callees.all[it].is_followed);
        let compared = index.filter(|_| followed.is_none());
        let (is_pure, is_final) = compared.map_or((true, false), |it| {
            (calls.callees.all[it].is_pure, calls.callees.all[it].never_returns)
        });
        if !is_pure {
            self.note_act(None);
        }
        if is_final {
            return Err(Ending::Returned);
        }
        let (back, is_compared) = (Frame::of_caller(&self.stage.core.regs), compared.is_some());
        self.chain.push(Entered {
            function: here.pc,
            followed,
            is_compared,
            back,
            step: self.steps,
        });
        Ok(compared.filter(|_| self.runner.is_none()))
    }

    /// Takes a store, or with `None` anything else that shows outside the functions that are running.
    pub(super) fn note_act(&mut self, stored: Option<Span>) {
        let is_local = stored.filter(|span| self.is_local(span.start));
        let seen =
            self.chain.iter().filter(|it| is_local.is_none_or(|span| span.start >= it.back.sp));
        self.student.acted.extend(seen.filter_map(|it| it.followed));
    }

    /// Takes a stub that has just answered. `before` is what the result registers held.
    pub(super) fn take_result(
        &mut self,
        function: u32,
        callee: Option<usize>,
        before: (u128, u32),
    ) {
        let is_chosen = self.draft.stubbed.contains(&function)
            && self.stage.stubs.iter().all(|stub| stub.address != function);
        let mut taint = Taint::default();
        if is_chosen {
            let callees = self.stage.apart.check.side.calls.as_ref().map(|calls| &calls.callees);
            let layout = callees
                .and_then(|it| Some(it.all[it.find(function)?].result))
                .unwrap_or(i32::LAYOUT);
            let turn = self.turns.entry(function).or_default();
            let home = Home::Result { function, turn: *turn % MOST_TURNS };
            *turn += 1;
            let known = self.draft.inputs.iter().position(|input| input.home == home);
            let index = known.unwrap_or_else(|| {
                let (origin, found) = (Origin::Result(function), self.stage.core.regs.get(V0));
                let (site, is_pointer) =
                    (self.student.lessons.site(origin), matches!(layout.shape, Shape::Pointer(_)));
                let lesson = &mut self.student.lessons[site];
                if is_pointer && lesson.used_as == Use::Integer {
                    lesson.used_as = Use::Pointer(0);
                }
                self.add(home, if is_pointer { i32::LAYOUT } else { layout }, origin, found, true)
            });
            if known.is_none() && self.new_words == NewWords::Rolled {
                self.student.lessons.roll(self.draft, index, self.random);
            }
            let (value, regs) = (self.draft.inputs[index].value, &mut self.stage.core.regs);
            regs.set(V0, value);
            (regs.fpr[0], taint) = (value as u32, Taint::of(index));
        }
        let answered = (self.stage.core.regs.gpr[V0], self.stage.core.regs.fpr[0]);
        if let (Some(calls), Some(callee)) = (&self.stage.apart.check.side.calls, callee) {
            calls.keep_registers(callee, before, &mut self.stage.core.regs);
        }
        if self.stage.core.regs.gpr[V0] == answered.0 {
            self.taints.set(V0, taint);
        }
        if self.stage.core.regs.fpr[0] == answered.1 {
            self.taints.fpr[0] = taint;
        }
    }
}
