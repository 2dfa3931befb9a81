#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/pipeline.hpp"

// Reads the parts of `fifomux-state 1` and `fifomux-taken 1` that are no longer saved in that form.

namespace fifomux {

/// Each read() takes what release 2 saved of one class, or the part of that which has changed. Its
/// steady times become times in the input's life just as they are.
struct Release2::Reader {
  using Tags = std::optional<std::vector<std::string>>;

  static std::optional<Description::Labels> labels_of(const Tags& tags) {
    if (!tags) return std::nullopt;
    return Description::Labels(tags->begin(), tags->end());
  }

  struct OldTable {
    void persist(auto& saved) { saved(table, tags); }

    Description::Table table;
    Tags tags;
  };

  struct OldName {
    [[nodiscard]] Description description() const {
      if (!table) return {text};
      return {text, table->table, labels_of(table->tags)};
    }
    void persist(auto& saved) { saved(text, table); }

    std::string text;
    std::optional<OldTable> table;
  };

  struct OldAmount {
    void persist(auto& saved) { saved(numbers, histogram); }

    std::vector<Number> numbers;
    Histogram histogram;
  };

  struct OldTotal {
    void persist(auto& saved) { saved(key, previous, current, previous_printing, is_printed); }

    KeyBuilder key;
    OldAmount previous;
    OldAmount current;
    std::uint32_t previous_printing = 0;
    bool is_printed = false;
  };

  template <typename Value>
  Value next() {
    return archive.pass(Value());
  }
  template <typename Take>
  void for_each_item(Take take) {
    for (std::size_t left = archive.pass_count(0); left > 0; --left) take();
  }

  void read(InputClock& clock) {
    clock.origin_ = next<PrintedTime>().time_since_epoch() - clock.now_.steady.time_since_epoch();
  }

  void read(WindowSettings& settings) {
    settings.listed.labels = labels_of(next<std::vector<std::string>>());
    archive(settings.ratios, settings.rules);
    // That was the default, which is now to go by the script.
    if (settings.rules.empty() || settings.rules[0].cumulative.value_or(true)) return;
    settings.rules[0].cumulative.reset();
    if (settings.rules[0] == AggregationRule()) settings.rules.erase(settings.rules.begin());
  }

  /// The `columns` of a rule.
  void read(Description& columns) { archive(columns.labels.emplace(), columns.values); }

  void read(TakenSeconds& taken) {
    archive(taken.last_block, taken.through, taken.window_length);
    taken.ahead = {taken.through};
  }

  void read(TableNames& names) {
    for_each_item([&] {
      TableNames::Known& known = names.tables_.emplace_back();
      archive(known.signature, known.table);
      known.labels = labels_of(next<Tags>());
      archive(known.last_block);
    });
    archive(names.blocks_, names.title_);
    if (!next<bool>()) return;
    TableHeader& header = names.header_.emplace();
    archive(header.hash, header.measure);
    header.description.labels = labels_of(next<Tags>());
  }

  void read(Framer& framer) {
    const auto id = next<std::optional<std::uint64_t>>();
    for (const TableNames::Known& known : framer.tables_.tables_) {
      if (known.table.id != id) continue;
      framer.block_.table = known.table;
      framer.block_.labels = known.labels;
    }
    archive(framer.above_.last, framer.above_.blanks);
  }

  /// The names of its values, which the settings now give.
  void read(HeldRow& /*row*/) { next<ValueNames>(); }

  void read_buckets(ReadContext& context, bool is_good) {
    auto owner = next<HistogramOwner>();
    auto builder = is_good ? next<HistogramBuilder>() : HistogramBuilder();
    unsigned state = is_good ? 0 : next<bool>() ? 2 : 1;
    constexpr Archive::Format kNew{"entry", 2};
    Archive saving(kNew);
    saving(owner, builder, state);
    const std::string saved = saving.take();
    context.entry = make_entry("dtrace histogram", context);
    Archive(kNew, saved)(*context.entry);
  }

  /// DTrace's entries were states of the assembler.
  void read(Parser& parser) {
    enum State : std::uint8_t {
      kNone,
      kHolding,
      kStack,
      kGood,
      kAfter,
      kBad,
      kBars,
      kMaxValue = kBars
    };
    Assembler& assembler = parser.assembler_;
    ReadContext& context = parser.context_;
    archive(assembler.rules_);
    switch (const auto state = next<State>()) {
      case kNone: break;
      case kHolding: assembler.holding_ = next<Assembler::Holding>(); break;
      case kStack: archive(*(context.entry = make_entry("dtrace stack", context))); break;
      case kGood:
      case kBad: read_buckets(context, state == kGood); break;
      case kAfter: context.histogram_above = next<HistogramOwner>(); break;
      case kBars:
        archive(*(context.entry = make_entry("dtrace bars", context)), context.histogram_above);
    }
    archive(assembler.last_row_width_);

    table::Reader& reader = parser.table_reader_;
    std::vector<table::Evidence> sources;
    for_each_item([&] {
      table::Evidence& source = sources.emplace_back();
      archive(source.header, source.row);
    });
    reader.restore(sources, next<std::size_t>());
    archive(reader.timed_, reader.place_, reader.candidate_, reader.is_under_time_,
            reader.writer_.last_time_);
    reader.first_report().assume_past();
  }

  /// Each bin was 2% wider than the last, and 3000 of them lay either side of 1.
  void read(Samples& samples) {
    const auto bins = next<std::optional<std::map<int, std::uint64_t>>>();
    if (!bins) return;
    samples.sketch_ = std::make_unique<Sketch>();
    for (const auto& [bin, count] : *bins) {
      const double middle = 2 * std::pow(1.02, std::abs(bin) - 3001) / 2.02;
      samples.sketch_->add(bin == 0 ? 0 : std::copysign(middle, bin), count);
    }
  }

  void read(Accumulator& sums) {
    archive(sums.turn_.waits_for);
    sums.turn_.latest = next<TakenSeconds>().through;
    archive(sums.forgotten_until_, sums.turn_.last, sums.last_span_);
  }

  void read_held(Aggregator& aggregator) {
    const Description description = next<OldName>().description();
    for_each_item([&] {
      StoredEntries& entries = aggregator.held_.emplace_back();
      entries.description = description;
      archive(entries.keys, entries.description.values, entries.amounts, entries.are_events);
    });
    archive(aggregator.held_size_);
  }

  void read(AggregationSet& set) {
    archive(set.next_idle_check_);
    for (Ratio& ratio : set.ratios_) {
      archive(ratio);
      next<PrintedTime>();
    }
    std::vector<Aggregation*> in_order;
    for_each_item([&] { in_order.push_back(&set.make_as(next<OldName>().description())); });
    for_each_item([&] { set.in_block_.push_back(in_order.at(next<std::size_t>())); });
    for (Aggregation* each : in_order) archive(*each);
  }

  /// The aggregator kept the time, and knew which of its aggregations this tick had had.
  void read(Aggregator& aggregator, InputClock& clock) {
    AggregateContext& context = aggregator.context_;
    Stamps& stamps = context.stamps;
    Tick& tick = clock.tick_;
    archive(tick.wall, tick.time, tick.uncertainty, stamps.taken_, stamps.inherited_,
            stamps.next_due_, context.blocks, context.keys_lost, context.first_block_whole,
            aggregator.named_tables_);
    if (next<bool>()) read_held(aggregator);
    archive(aggregator.rows_arriving_, stamps.interval_end_, stamps.last_interval_end_);
    const auto blocks_before_tick = next<std::uint64_t>();
    archive(tick.last_block, clock.has_entries_);
    tick.is_tracers_time = next<std::optional<Timestamp>>().has_value();
    next<std::optional<WallTime>>();
    read(aggregator.aggregations_);

    aggregator.last_time_ = tick.time;
    tick.number = clock.block_number_ = 1;
    clock.blocks_ = context.blocks;
    clock.tick_is_over_ = context.blocks == blocks_before_tick;
    for (Aggregation& each : aggregator.aggregations_.aggregations_) {
      Accumulator& sums = each.sums();
      const bool is_open = sums.block() != Accumulator::Block::kClosed;
      if (sums.last_seen_at_ <= blocks_before_tick && !clock.tick_is_over_ && !is_open) continue;
      sums.last_tick_ = tick.number;
      Description printed = each.printed();
      if (printed.table && aggregator.named_tables_.contains(printed.table->id)) {
        printed.name.clear();
      }
      clock.in_tick_[InputClock::identity_of(printed)] = is_open ? 1 : 0;
    }
    for (const StoredEntries& held : aggregator.held_) {
      clock.in_tick_[InputClock::identity_of(held.description)] = 1;
    }
  }

  /// Returns how many keys its last printing had.
  std::size_t read_totals(Declarations::Known& known) {
    const auto totals = next<std::vector<OldTotal>>();
    next<std::map<std::string, std::size_t>>();
    const auto printed = next<std::vector<std::size_t>>();
    Differences& differences = known.differences;
    archive(differences.block_);
    const auto keys_in_last = next<std::size_t>();
    archive(known.has_all_keys, known.is_whole, known.description.values);

    const auto for_each_value = [&](const OldTotal& total, const OldAmount& amount, auto use) {
      const HashedKey key(total.key.key());
      const auto id_of = [&](std::size_t column) {
        const auto measure = static_cast<MeasureId>(column);
        const SeriesId id = known.keys.find(key, measure);
        return id != kNoSeries ? id : known.keys.insert(key, measure, Series::Role::kSeries);
      };
      if (amount.numbers.empty()) {
        use(differences.histograms_, id_of(Declarations::kHistogram), amount.histogram);
      }
      for (std::size_t column = 0; column < amount.numbers.size(); ++column) {
        use(differences.numbers_, id_of(column), amount.numbers[column]);
      }
    };
    for (const OldTotal& total : totals) {
      if (total.previous_printing == 0) continue;
      for_each_value(total, total.previous, [&](auto& baselines, SeriesId id, const auto& value) {
        baselines.resize(std::max<std::size_t>(baselines.size(), id + 1));
        baselines[id] = {.previous = value, .previous_block = total.previous_printing};
        known.keys[id].has_baseline = true;
      });
    }
    for (const std::size_t at : printed) {
      for_each_value(totals.at(at), totals.at(at).current,
                     [&](auto& baselines, SeriesId id, const auto& value) {
                       differences.total_of(baselines, id) = value;
                     });
    }
    return keys_in_last * std::max<std::size_t>(known.description.values.size(), 1);
  }

  void read(Declarations& declared) {
    std::map<std::string, std::size_t> keys_in_last;
    for_each_item([&] {
      const auto name = next<std::string>();
      keys_in_last[name] = read_totals(declared.known_[name]);
    });
    archive(declared.open_, declared.use_, declared.starts_at_zero_, declared.keys_);
    for (auto& [name, known] : declared.known_) {
      known.description.name = name;
      // Under this rule it was the aggregator that kept the totals.
      known.has_all_keys &= !declared.settings_.arithmetic(name).cumulative.value_or(false);
      if (declared.open_ && declared.open_->name == name) {
        known.is_running = declared.open_->meaning.is_running;
        known.differences.keys_in_last_block_ = keys_in_last[name];
        if (known.differences.histograms_.empty()) {
          declared.describe(known, Description(known.description));
        }
      } else {
        // A printing was counted as it ended, and now is as it begins.
        --known.differences.block_;
        known.differences.keys_in_block_ = keys_in_last[name];
      }
    }
  }

  void read(Pipeline& pipeline) {
    InputClock& clock = pipeline.clock_;
    read(*pipeline.main_, clock);
    next<std::optional<Timestamp>>();
    archive(clock.flow_, pipeline.burst_, clock.lag_, clock.waited_, clock.waited_before_,
            clock.marked_, clock.is_marked_, clock.last_bytes_, clock.last_mark_);
    read(pipeline.declared_);
    archive(pipeline.mark_cutter_, pipeline.run_, pipeline.last_tick_, pipeline.may_be_in_tick_,
            pipeline.needs_header_);
  }

  Archive& archive;
};

template <typename Value>
void Release2::load(Archive& archive, Value& value) {
  Reader{archive}.read(value);
}

template void Release2::load(Archive&, Accumulator&);
template void Release2::load(Archive&, Description&);
template void Release2::load(Archive&, Framer&);
template void Release2::load(Archive&, HeldRow&);
template void Release2::load(Archive&, InputClock&);
template void Release2::load(Archive&, Parser&);
template void Release2::load(Archive&, Pipeline&);
template void Release2::load(Archive&, Samples&);
template void Release2::load(Archive&, TableNames&);
template void Release2::load(Archive&, TakenSeconds&);
template void Release2::load(Archive&, WindowSettings&);

}  // namespace fifomux
