//! Turns format files into [`Formats`]. An entry with an error is left out, and the rest stands.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use toml::Spanned;

use super::file::FormatFile;
use super::spec::{FileSpec, FramesSpec, MeaningSpec, NoteSpec, PatternSpec, Short};
use super::{
    Entry, Expectation, FailureForm, FailureSpec, FormatError, Formats, FrameRule, Layer, LineForm,
    LineSpec, Meaning, Part, Pattern, PrefixForm, PrefixSpec, StackForm, StackSpec, Teller,
    Templates, Triggers,
};

type Outcome = Result<(), String>;

struct Compiler {
    formats: Formats,
    fragments: BTreeMap<String, String>,
    failure_names: HashSet<String>,
    stack_names: HashSet<String>,
    taken: HashSet<(&'static str, String)>,
    /// Whether to compile the patterns of the file at hand now.
    checking: bool,
    /// Each line form, and whether it is a fallback.
    lines: Vec<(bool, LineForm)>,
}

/// Of two entries with one name, the earlier replaces the later.
pub(super) fn compile(
    files: &[FormatFile],
    checked: fn(&FormatFile) -> bool,
) -> (Formats, Vec<FormatError>) {
    let mut errors = Vec::new();
    let parse = |file| {
        Some((
            file,
            FormatFile::parse(file)
                .map_err(|error| errors.push(error))
                .ok()?,
        ))
    };
    let mut parsed: Vec<(&FormatFile, FileSpec)> = files.iter().filter_map(parse).collect();
    let specs = || parsed.iter().map(|(_, spec)| spec);
    let mut compiler = Compiler {
        formats: Formats::default(),
        // The built-in ones come last and so stay as built-in patterns expect them.
        fragments: specs().flat_map(|spec| spec.fragments.clone()).collect(),
        failure_names: specs()
            .flat_map(|spec| &spec.failure)
            .map(|each| each.get_ref().name.clone())
            .collect(),
        stack_names: specs()
            .flat_map(|spec| &spec.stack)
            .map(|each| each.get_ref().name.clone())
            .collect(),
        taken: HashSet::new(),
        checking: false,
        lines: Vec::new(),
    };
    for (file, spec) in parsed.drain(..) {
        compiler.checking = checked(file);
        errors.extend(compiler.each(file, spec.prefix, Compiler::prefix));
        errors.extend(compiler.each(file, spec.failure, Compiler::failure));
        errors.extend(compiler.each(file, spec.stack, Compiler::stack));
        errors.extend(compiler.each(file, spec.note, Compiler::note));
        errors.extend(compiler.each(file, spec.meaning, Compiler::meaning));
        errors.extend(compiler.each(file, spec.frames, Compiler::frames));
        errors.extend(compiler.each(file, spec.position, Compiler::position));
        errors.extend(compiler.each(file, spec.file_name, Compiler::file_name));
    }
    let mut hasher = crc32fast::Hasher::new();
    files
        .iter()
        .for_each(|file| hasher.update(file.text.as_bytes()));
    compiler.formats.checksum = hasher.finalize();
    (compiler.link(), errors)
}

impl Compiler {
    fn each<T>(
        &mut self,
        file: &FormatFile,
        specs: Vec<Spanned<T>>,
        add: fn(&mut Self, T) -> Outcome,
    ) -> Vec<FormatError> {
        let mut errors = Vec::new();
        for spec in specs {
            let (offset, entries, lines) = (
                spec.span().start,
                self.formats.entries.len(),
                self.lines.len(),
            );
            let outcome = add(self, spec.into_inner());
            if let Err(message) = outcome {
                errors.push(file.error(offset, message));
                self.lines.truncate(lines);
                for entry in self.formats.entries.drain(entries..) {
                    self.taken.remove(&(entry.table, entry.name));
                }
            } else if let Some(entry) = self.formats.entries.get_mut(entries) {
                (entry.path, entry.line, entry.built_in) =
                    (file.path.clone(), file.line_at(offset), file.built_in);
            }
        }
        errors
    }

    /// Lists an entry, unless one of that name came before.
    fn enter(
        &mut self,
        table: &'static str,
        name: &str,
        about: &str,
        examples: Vec<Short<Expectation>>,
    ) -> Result<bool, String> {
        if name.is_empty() {
            return Err(format!("the {table} has no `name`"));
        }
        let is_new = self.taken.insert((table, name.to_owned()));
        self.formats.entries.extend(is_new.then(|| Entry {
            table,
            name: name.to_owned(),
            about: about.to_owned(),
            path: Default::default(),
            line: 0,
            built_in: false,
            examples: examples.into_iter().map(|example| example.0).collect(),
        }));
        Ok(is_new)
    }

    fn pattern(&self, source: &str) -> Result<Pattern, String> {
        if source.is_empty() {
            return Err("a `pattern` is missing or empty".into());
        }
        let mut expanded = String::new();
        let mut rest = source;
        while let Some((before, after)) = rest.split_once("{{") {
            let (name, after) = after
                .split_once("}}")
                .ok_or("the pattern has `{{` without `}}`")?;
            let fragment = self
                .fragments
                .get(name)
                .ok_or_else(|| format!("there is no fragment `{name}`"))?;
            expanded.extend([before, "(?:", fragment, ")"]);
            rest = after;
        }
        let pattern = Pattern::new(expanded + rest);
        if self.checking {
            pattern.check()?;
        }
        Ok(pattern)
    }

    fn line(&mut self, name: &Arc<str>, part: Part, fallback: bool, spec: LineSpec) -> Outcome {
        if self.checking {
            spec.triggers
                .iter()
                .try_for_each(|trigger| Triggers::default().add(trigger, 0))?;
        }
        known("stack", &self.stack_names, spec.opens.iter())?;
        let pattern = self.pattern(&spec.pattern)?;
        let after = spec.after.as_ref().map(|it| self.pattern(it)).transpose()?;
        self.lines.push((
            fallback,
            LineForm {
                name: name.clone(),
                part,
                pattern,
                after,
                spec,
                opens: None,
            },
        ));
        Ok(())
    }

    fn prefix(&mut self, mut spec: PrefixSpec) -> Outcome {
        if !self.enter(
            "prefix",
            &spec.name,
            &spec.about,
            std::mem::take(&mut spec.examples),
        )? {
            return Ok(());
        }
        if spec.templates.is_empty() {
            return Err("the prefix has no `templates`".into());
        }
        if spec.tears.is_some_and(|mark| !mark.is_ascii()) {
            return Err("`tears` must be an ASCII character".into());
        }
        let index = self.formats.prefixes.len();
        let mut templates = Templates::default();
        spec.templates
            .iter()
            .try_for_each(|template| templates.add(template, index))?;
        let formats = &mut self.formats;
        let mut tabbed = (spec.templates.iter()).filter(|template| Templates::seeks_tab(template));
        tabbed.try_for_each(|template| formats.tabbed.add(template, index))?;
        let names_process = |template: &String| {
            ["{task}", "{rank}", "{local}", "{pid}"]
                .iter()
                .any(|field| template.contains(field))
        };
        let is_nested =
            !spec.doubtful && (spec.tears.is_some() || spec.templates.iter().any(names_process));
        let (all, some) = match spec.layer {
            Layer::Forwarder => (
                &mut formats.outer,
                is_nested.then_some(&mut formats.nested_outer),
            ),
            Layer::Process => (
                &mut formats.inner,
                spec.recurs.then_some(&mut formats.recurring_inner),
            ),
        };
        let add_to = |tree: &mut Templates| {
            spec.templates
                .iter()
                .try_for_each(|template| tree.add(template, index))
        };
        let outcome = std::iter::once(all).chain(some).try_for_each(add_to);
        let has_time = spec.templates.iter().any(|it| it.contains("time}"));
        self.formats.prefixes.push(PrefixForm {
            spec,
            templates,
            has_time,
        });
        outcome
    }

    fn failure(&mut self, mut spec: FailureSpec) -> Outcome {
        let title: Arc<str> = if spec.title.is_empty() {
            &spec.name
        } else {
            &spec.title
        }
        .as_str()
        .into();
        if !self.enter(
            "failure",
            &spec.name,
            &title,
            std::mem::take(&mut spec.examples),
        )? {
            return Ok(());
        }
        let headers: Vec<String> = spec
            .pattern
            .take()
            .into_iter()
            .chain(spec.patterns.drain(..))
            .collect();
        if headers.is_empty() || spec.triggers.is_empty() {
            return Err(
                "a failure needs a `pattern` and `triggers`: text that each such line holds".into(),
            );
        }
        known("stack", &self.stack_names, spec.stacks.iter())?;
        known("failure", &self.failure_names, spec.follows.iter())?;
        let (name, index) = (Arc::from(spec.name.as_str()), self.formats.failures.len());
        for pattern in headers {
            let header = LineSpec {
                triggers: spec.triggers.clone(),
                opens: spec.opens.clone(),
                ..pattern.into()
            };
            self.line(&name, Part::Header(index), spec.fallback, header)?;
        }
        for detail in std::mem::take(&mut spec.details) {
            self.line(&name, Part::Detail(index), spec.fallback, detail.0)?;
        }
        let facts = spec
            .facts
            .iter()
            .map(|fact| self.pattern(fact))
            .collect::<Result<_, _>>()?;
        self.formats.failures.push(FailureForm {
            name,
            title,
            spec,
            details: Vec::new(),
            has_dependent_details: false,
            facts,
            stacks: Vec::new(),
        });
        Ok(())
    }

    fn stack(&mut self, mut spec: StackSpec) -> Outcome {
        if !self.enter(
            "stack",
            &spec.name,
            &spec.about,
            std::mem::take(&mut spec.examples),
        )? {
            return Ok(());
        }
        if spec.frames.is_empty() {
            return Err("the stack has no `frames`".into());
        }
        known(
            "failure",
            &self.failure_names,
            spec.implies.iter().chain(&spec.suggests),
        )?;
        let (name, index) = (Arc::from(spec.name.as_str()), self.formats.stacks.len());
        for heading in std::mem::take(&mut spec.headings) {
            self.line(&name, Part::Heading(index), spec.fallback, heading.0)?;
        }
        for Short(mut frame) in std::mem::take(&mut spec.frames) {
            frame.triggers.extend(spec.triggers.iter().cloned());
            self.line(&name, Part::Frame(index), spec.fallback, frame)?;
        }
        for continuation in std::mem::take(&mut spec.continuations) {
            self.line(&name, Part::Continuation(index), true, continuation.0)?;
        }
        self.formats.stacks.push(StackForm {
            name,
            spec,
            lines: Vec::new(),
            implies: None,
        });
        Ok(())
    }

    fn note(&mut self, spec: NoteSpec) -> Outcome {
        if !self.enter("note", &spec.name, &spec.about, spec.examples)? {
            return Ok(());
        }
        if spec.patterns.is_empty() || spec.triggers.is_empty() {
            return Err("a note needs `patterns` and `triggers`".into());
        }
        let (name, part) = (Arc::from(spec.name), Part::Note(self.formats.notes.len()));
        for pattern in spec.patterns {
            self.line(
                &name,
                part,
                true,
                LineSpec {
                    triggers: spec.triggers.clone(),
                    ..pattern.into()
                },
            )?;
        }
        self.formats.notes.push(spec.means);
        Ok(())
    }

    fn meaning(&mut self, spec: MeaningSpec) -> Outcome {
        if spec.role.is_none() && !spec.wrapper {
            return Err("the meaning has neither a `role` nor `wrapper = true`".into());
        }
        if spec.wrapper {
            self.formats.wrappers.push(self.pattern(&spec.pattern)?);
        }
        if let Some(role) = spec.role {
            self.formats.meanings.push(Meaning {
                pattern: self.pattern(&spec.pattern)?,
                role,
                timeout: spec.timeout,
                interrupt: spec.interrupt,
                by_launcher: spec.by == Teller::Launcher,
            });
        }
        Ok(())
    }

    fn frames(&mut self, spec: FramesSpec) -> Outcome {
        let any_of = |before: &str, list: &[String], after: &str| {
            (!list.is_empty())
                .then(|| self.pattern(&format!("{before}(?:{}){after}", list.join("|"))))
                .transpose()
        };
        let rule = FrameRule {
            kind: spec.kind,
            functions: any_of("^", &spec.functions, "$")?,
            modules: any_of("^", &spec.modules, "")?,
            files: any_of("", &spec.files, "")?,
            only_nameless: spec.only_nameless,
        };
        self.formats.frame_kinds.push(rule);
        Ok(())
    }

    fn position(&mut self, spec: PatternSpec) -> Outcome {
        if self.enter("position", &spec.name, &spec.about, spec.examples)? {
            self.formats.positions.push(self.pattern(&spec.pattern)?);
        }
        Ok(())
    }

    fn file_name(&mut self, spec: PatternSpec) -> Outcome {
        if self.enter("file-name", &spec.name, &spec.about, spec.examples)? {
            self.formats.file_names.push(self.pattern(&spec.pattern)?);
        }
        Ok(())
    }

    /// Puts the line forms in the order in which to try them, and turns names into indices.
    fn link(mut self) -> Formats {
        let mut formats = self.formats;
        let stack_names: Vec<_> = formats
            .stacks
            .iter()
            .map(|stack| stack.name.clone())
            .collect();
        let stack_named = |name: &String| stack_names.iter().position(|known| **known == **name);
        for failure in &mut formats.failures {
            failure.stacks = failure
                .spec
                .stacks
                .iter()
                .chain(&failure.spec.opens)
                .filter_map(stack_named)
                .collect();
        }
        for stack in &mut formats.stacks {
            let implied = stack
                .spec
                .implies
                .as_deref()
                .or(stack.spec.suggests.as_deref());
            stack.implies = formats
                .failures
                .iter()
                .position(|failure| Some(&*failure.name) == implied);
        }
        formats.triggers.add_alarms();
        self.lines.sort_by_key(|(fallback, _)| *fallback);
        for (index, (_, mut line)) in self.lines.into_iter().enumerate() {
            line.opens = line.spec.opens.as_ref().and_then(stack_named);
            for trigger in &line.spec.triggers {
                // Only an empty trigger fails, and `line` refuses those in a site's files.
                _ = formats.triggers.add(trigger, index);
            }
            match line.part {
                Part::Detail(failure) => {
                    formats.failures[failure].details.push(index);
                    formats.failures[failure].has_dependent_details |= line.after.is_some();
                }
                Part::Frame(stack) | Part::Continuation(stack) => {
                    formats.stacks[stack].lines.push(index)
                }
                Part::Header(_) | Part::Heading(_) | Part::Note(_) => {}
            }
            formats.lines.push(line);
        }
        formats
    }
}

fn known<'a>(
    table: &str,
    names: &HashSet<String>,
    mut used: impl Iterator<Item = &'a String>,
) -> Outcome {
    used.find(|name| !names.contains(*name))
        .map_or(Ok(()), |name| {
            Err(format!("there is no {table} named `{name}`"))
        })
}
