//! One connected part, drawn a layer at a time. Between two layers, each source has a vertical trunk of its own.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use petgraph::{
    algo::{has_path_connecting, toposort},
    graphmap::DiGraphMap,
};

use super::Spot;

const UP: u8 = 1;
const DOWN: u8 = 2;
const LEFT: u8 = 4;
const RIGHT: u8 = 8;
/// By the directions in which lines leave the cell.
const GLYPHS: [char; 16] = [' ', '│', '│', '│', '─', '╯', '╮', '┤', '─', '╰', '╭', '├', '─', '┴', '┬', '┼'];

#[derive(Default)]
pub struct Part {
    pub nodes: Vec<(usize, Spot)>,
    pub paths: Vec<(usize, usize, Vec<Spot>)>,
    pub lines: Vec<(Spot, char)>,
    pub size: Spot,
}

/// What stands on one row of a layer: a ticket, or the line of a ticket's edges on its way to a later layer.
struct Stop {
    node: usize,
    row: usize,
    /// The first column after it.
    end: usize,
    /// The cells from its ticket to here.
    path: Vec<Spot>,
}

/// Each ticket stands as far right as its dependencies push it. One with none stands just before its first dependent.
fn layers(nodes: &[usize], graph: &DiGraphMap<usize, ()>) -> BTreeMap<usize, usize> {
    let mut layer: BTreeMap<_, _> = nodes.iter().map(|node| (*node, 0)).collect();
    for node in toposort(graph, None).unwrap_or_default() {
        for next in graph.neighbors(node) {
            layer.insert(next, layer[&next].max(layer[&node] + 1));
        }
    }
    for node in nodes.iter().filter(|node| graph.neighbors_directed(**node, petgraph::Incoming).next().is_none()) {
        layer.insert(*node, graph.neighbors(*node).map(|next| layer[&next] - 1).min().unwrap_or(0));
    }
    layer
}

pub fn draw(nodes: &[usize], edges: &[(usize, usize)], widths: &[usize]) -> Part {
    let graph: DiGraphMap<usize, ()> = edges.iter().copied().collect();
    let (layer, mut part, mut stops) = (layers(nodes, &graph), Part::default(), Vec::<Stop>::new());
    for depth in 0..=layer.values().copied().max().unwrap_or(0) {
        let fed_by = |node: usize| (0..stops.len()).filter(|at| graph.contains_edge(stops[*at].node, node)).collect();
        let tickets = nodes.iter().filter(|node| layer[node] == depth).map(|node| (*node, fed_by(*node)));
        let goes_on = |at: &usize| graph.neighbors(stops[*at].node).any(|next| layer[&next] > depth);
        let arrivals: Vec<_> =
            tickets.chain((0..stops.len()).filter(goes_on).map(|at| (stops[at].node, vec![at]))).collect();
        let (rows, order) = place(&stops, &arrivals);
        let (tracks, gap) = (tracks(&stops, &arrivals, &rows, &order), part.size.0);
        let x = tracks.iter().max().map_or(0, |last| gap + last + 2);
        let mut marks = Vec::new();
        let mut next = Vec::new();
        for ((node, sources), row) in arrivals.iter().zip(rows) {
            let is_ticket = layer[node] == depth;
            let mut stop =
                Stop { node: *node, row, end: if is_ticket { x + widths[*node] } else { x }, path: Vec::new() };
            for source in sources {
                let (from, track) = (&mut stops[*source], gap + tracks[*source]);
                // A line that goes on comes after the tickets, so it is the last to need the way so far.
                let mut path = if is_ticket { from.path.clone() } else { std::mem::take(&mut from.path) };
                path.extend(route(from, track, (x, row), |spot, ways| marks.push((spot, *source, ways))));
                if is_ticket { part.paths.push((from.node, *node, path)) } else { stop.path = path }
            }
            part.nodes.extend(is_ticket.then_some((*node, (x, row))));
            part.size = (part.size.0.max(stop.end), part.size.1.max(row + 1));
            next.push(stop);
        }
        marks.sort_unstable();
        let fed = arrivals.iter().zip(&next).filter(|((node, sources), _)| layer[node] == depth && !sources.is_empty());
        let arrows: BTreeSet<_> = fed.map(|(_, stop)| stop.row).collect();
        let joined = |marks: &[(Spot, usize, u8)]| marks.iter().fold(0, |all, (.., ways)| all | ways);
        for cell in marks.chunk_by(|a, b| a.0 == b.0) {
            // A trunk that only passes is drawn over the line that it crosses, and does not touch it.
            let passes = cell.chunk_by(|a, b| a.1 == b.1).any(|of_one| joined(of_one) == UP | DOWN);
            let glyph = GLYPHS[usize::from(if passes { UP | DOWN } else { joined(cell) })];
            part.lines
                .push((cell[0].0, if cell[0].0.0 + 1 == x && arrows.contains(&cell[0].0.1) { '→' } else { glyph }));
        }
        next.retain(|stop| graph.neighbors(stop.node).any(|later| layer[&later] > depth));
        stops = next;
    }
    part
}

/// Gives each arrival a row near its sources'. Returns also which trunks must lie left of which.
///
/// Where a source and an arrival share a row, the source's line must have turned off before another's joins that row.
fn place(stops: &[Stop], arrivals: &[(usize, Vec<usize>)]) -> (Vec<usize>, DiGraphMap<usize, ()>) {
    let (mut rows, mut taken, mut order) = (vec![0; arrivals.len()], BTreeSet::new(), DiGraphMap::new());
    (0..stops.len()).for_each(|stop| _ = order.add_node(stop));
    let on_row: BTreeMap<_, _> = stops.iter().enumerate().map(|(at, stop)| (stop.row, at)).collect();
    let wish = |at: &usize| {
        arrivals[*at].1.iter().map(|source| stops[*source].row).sum::<usize>().checked_div(arrivals[*at].1.len())
    };
    let mut turns: Vec<_> = (0..arrivals.len()).collect();
    turns.sort_by_key(|at| (wish(at).is_none(), arrivals[*at].1.len() > 1, wish(at)));
    for at in turns {
        let (sources, wish) = (&arrivals[at].1, wish(&at).unwrap_or(0));
        let others = |row: &usize| {
            on_row
                .get(row)
                .copied()
                .into_iter()
                .flat_map(|own| sources.iter().filter(move |it| **it != own).map(move |it| (own, *it)))
        };
        let fits = |row: &usize| {
            !taken.contains(row) && others(row).all(|(own, other)| !has_path_connecting(&order, other, own, None))
        };
        rows[at] = (0..).flat_map(|step| [Some(wish + step), wish.checked_sub(step)]).flatten().find(fits).unwrap_or(0);
        order.extend(others(&rows[at]));
        taken.insert(rows[at]);
    }
    (rows, order)
}

/// Trunks that span different rows share a column.
fn tracks(
    stops: &[Stop],
    arrivals: &[(usize, Vec<usize>)],
    rows: &[usize],
    order: &DiGraphMap<usize, ()>,
) -> Vec<usize> {
    let mut spans: Vec<_> = stops.iter().map(|stop| (stop.row, stop.row)).collect();
    for (source, row) in
        arrivals.iter().zip(rows).flat_map(|((_, sources), row)| sources.iter().map(move |source| (*source, *row)))
    {
        spans[source] = (spans[source].0.min(row), spans[source].1.max(row));
    }
    let (mut tracks, mut used) = (vec![0; stops.len()], HashMap::<usize, Vec<(usize, usize)>>::new());
    for stop in toposort(order, None).unwrap_or_default() {
        let least = order.neighbors_directed(stop, petgraph::Incoming).map(|left| tracks[left] + 1).max().unwrap_or(0);
        let (top, bottom) = spans[stop];
        let is_free =
            |track: &usize| used.get(track).into_iter().flatten().all(|(above, below)| *below < top || *above > bottom);
        tracks[stop] = (least..).find(is_free).unwrap_or(least);
        used.entry(tracks[stop]).or_default().push(spans[stop]);
    }
    tracks
}

/// Right to the trunk, along it, and right again up to `to`. `mark` is told how the line passes through each cell.
fn route(from: &Stop, track: usize, to: Spot, mut mark: impl FnMut(Spot, u8)) -> Vec<Spot> {
    let (top, bottom) = (from.row.min(to.1), from.row.max(to.1));
    let along = |row: usize| {
        let ways = [(row > top, UP), (row < bottom, DOWN), (row == from.row, LEFT), (row == to.1, RIGHT)];
        ((track, row), ways.into_iter().filter(|(holds, _)| *holds).map(|(_, way)| way).sum())
    };
    let level = |columns: std::ops::Range<usize>, row| columns.map(move |column| ((column, row), LEFT | RIGHT));
    let cells = level(from.end..track, from.row).chain((top..=bottom).map(along)).chain(level(track + 1..to.0, to.1));
    cells.inspect(|(spot, ways)| mark(*spot, *ways)).map(|(spot, _)| spot).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Follows the glyphs as a reader would: never to the left, and straight on under a trunk that only crosses.
    fn read(part: &Part, node: usize, from: Spot) -> BTreeSet<usize> {
        let lines: HashMap<_, _> = part.lines.iter().copied().collect();
        let (mut found, mut seen, mut open) = (BTreeSet::new(), BTreeSet::new(), vec![(from, RIGHT)]);
        while let Some(((x, y), heading)) = open.pop() {
            found.extend(part.nodes.iter().find(|(_, at)| *at == (x, y)).map(|(node, _)| *node));
            let Some(glyph) = lines.get(&(x, y)).filter(|_| seen.insert((x, y, heading))) else { continue };
            let ways = match (GLYPHS.iter().rposition(|known| known == glyph).map_or(RIGHT, |ways| ways as u8), heading)
            {
                (ways, RIGHT) if ways == UP | DOWN => RIGHT,
                (ways, RIGHT) if ways & LEFT == 0 && *glyph != '→' => 0,
                // A line that joins from the left runs on, and does not climb the trunk that it meets.
                (ways, RIGHT) if !is_own_trunk(part, node, (x, y)) => ways & RIGHT,
                (ways, UP) => ways & !DOWN,
                (ways, DOWN) => ways & !UP,
                (ways, _) => ways,
            };
            let steps = [(RIGHT, (x + 1, y)), (DOWN, (x, y + 1)), (UP, (x, y.saturating_sub(1)))];
            open.extend(steps.into_iter().filter(|(way, _)| ways & way != 0).map(|(way, spot)| (spot, way)));
        }
        found
    }

    /// Whether one of this ticket's lines runs up or down through this cell.
    fn is_own_trunk(part: &Part, node: usize, (x, y): Spot) -> bool {
        let mut steps = part.paths.iter().filter(|(from, ..)| *from == node).flat_map(|(.., path)| path.windows(2));
        steps.any(|step| step.contains(&(x, y)) && step[0].0 == step[1].0)
    }

    #[test]
    fn what_can_be_followed_is_exactly_the_edges() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let nodes: Vec<_> = (0..random.usize(2..16)).collect();
            let pairs = nodes.iter().flat_map(|to| (0..*to).map(move |from| (from, *to)));
            let edges: Vec<_> = pairs.filter(|_| random.u8(..4) == 0).collect();
            let widths: Vec<_> = nodes.iter().map(|_| random.usize(5..9)).collect();
            let part = draw(&nodes, &edges, &widths);
            let lines: HashMap<_, _> = part.lines.iter().copied().collect();
            for (node, (x, y)) in &part.nodes {
                let expected: BTreeSet<_> = edges.iter().filter(|(from, _)| from == node).map(|(_, to)| *to).collect();
                let row =
                    |y| (0..part.size.0).map(|x| lines.get(&(x, y)).unwrap_or(&' ')).chain(&['\n']).collect::<String>();
                assert_eq!(
                    read(&part, *node, (x + widths[*node], *y)),
                    expected,
                    "seed {seed}, from {:?}:\n{}",
                    (x, y),
                    (0..part.size.1).map(row).collect::<String>()
                );
            }
        }
    }
}
